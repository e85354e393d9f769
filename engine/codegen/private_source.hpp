#pragma once

#include <string>

#include "engine/layout/shape.hpp"

// Generates the code of scratch arrays and slices. That code builds on prelude/private_arrays.hpp, and finds the
// iteration's storage through `__kiln_where`, a parameter of `__kiln_call`.
namespace kiln::codegen {

/// The type that kernels see, given the type of the mirror that holds the array's offset and extents.
[[nodiscard]] std::string private_type(const layout::Shape& array, const std::string& members_type, bool in_vector);

/// Defines the local variable `name` for an array outside any vector. `members` is an expression for that mirror.
[[nodiscard]] std::string private_local(const layout::Shape& array, const std::string& type, const std::string& name,
                                        const std::string& members);

/// Statements that zero the scratch arrays that ask for it, at any depth of the mirror `object`.
[[nodiscard]] std::string zeroing(const layout::Shape& shape, const std::string& object, int depth = 0);
/// Whether a `per_block` array is zeroed, after which the block's threads must wait for each other.
[[nodiscard]] bool zeroes_for_block(const layout::Shape& shape);

}  // namespace kiln::codegen
