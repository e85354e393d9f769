#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

struct ObjectFacts {
  std::vector<std::string> undefined;  ///< Demangled symbols that no system library has.
  std::uint64_t stack_bytes = 0;       ///< The frames of all its functions.
};

[[nodiscard]] ObjectFacts inspect_object(const std::string& object);

[[nodiscard]] std::unique_ptr<LoadedCode> link_object(const std::string& object);

}  // namespace kiln::cpu
