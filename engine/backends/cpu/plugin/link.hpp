#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

struct ObjectFacts {
  std::vector<std::string> undefined;  ///< Demangled symbols that no system library has.
  std::uint64_t stack_bytes = 0;       ///< The sum of the stack frames of all its functions.
};

[[nodiscard]] ObjectFacts inspect_object(const std::string& object);

/// Links an object file into this process.
[[nodiscard]] std::unique_ptr<LoadedCode> link_object(const std::string& object);

}  // namespace kiln::cpu
