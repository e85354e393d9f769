#pragma once

#include <string>

#include "engine/layout/layout.hpp"

// The generated code of scratch arrays and slices, over engine/codegen/prelude/private_arrays.hpp. It finds the
// iteration's place in `__kiln_where`.
namespace kiln::codegen {

/// The type that kernels see, given that of the mirror of its offset and extents.
[[nodiscard]] std::string private_type(const layout::Shape& array, const std::string& members_type, bool listed);

/// Defines `name`, of a type from `private_type` outside any vector, from an expression for the members' mirror.
[[nodiscard]] std::string private_local(const layout::Shape& array, const std::string& type, const std::string& name,
                                        const std::string& members);

/// Statements that zero the scratch arrays that ask for it, at any depth of the mirror `object`.
[[nodiscard]] std::string zeroing(const layout::Shape& shape, const std::string& object, int depth = 0);
/// Whether a block's threads must then wait for each other.
[[nodiscard]] bool zeroes_for_block(const layout::Shape& shape);

}  // namespace kiln::codegen
