#pragma once

#include <string>

namespace kiln::cpu {

/// Returns the address of a symbol of the C, maths, C++ or compiler run-time libraries, and null for any other.
/// The host's own symbols are left out, since cached code must load in every host.
[[nodiscard]] void* find_system_symbol(const std::string& name);

}  // namespace kiln::cpu
