#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

/// The sum of the stack frames of all the object file's functions.
[[nodiscard]] std::uint64_t stack_bytes_of(const std::string& object);

/// The demangled symbols that the object file needs and no system library has.
[[nodiscard]] std::vector<std::string> find_undefined_symbols(const std::string& object);

/// Links an object file into this process.
[[nodiscard]] std::unique_ptr<LoadedCode> link_object(const std::string& object, const Addresses& replaced);

}  // namespace kiln::cpu
