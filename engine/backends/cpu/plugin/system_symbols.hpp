#pragma once

#include <string>

namespace kiln::cpu {

/// The address of a symbol of the C, maths, C++ or compiler run-time libraries; null for any other.
/// What else the host exports doesn't count, since cached code must load in every host.
[[nodiscard]] void* find_system_symbol(const std::string& name);

/// Whether the C library has vector forms of its maths functions.
[[nodiscard]] bool has_vector_maths();

}  // namespace kiln::cpu
