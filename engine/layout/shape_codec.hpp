#pragma once

#include <string>
#include <string_view>

#include "engine/layout/shape.hpp"

// Cache keys hash these bytes, so a shape's encoding never changes. A field with its default value is left out, which
// lets a new field take a new tag and leave old keys as they are. `number` and `text` are in support/bytes.hpp.
//
//   shape  = kind:number field* 0
//   field  = 1 member:text | 2 scalar:number | 3 enum | 4 (read only) | 5 constant:text | 6 length:number
//          | 7 (length is typed) | 8 (shared_ptr) | 9 space:number | 10 alternative:number | 11 unwrapped:number
//          | 12 type name:text | 13 methods:text | 14 preamble:text | 15 child:shape
//          | 16 struct | 17 (zeroed) | 18 (per block)
//   enum   = name:text scoped:number count:number (name:text value:number)*
//   struct = name:text header:text bytes alignment count (name:text type name:text offset bytes)*
namespace kiln::layout {

[[nodiscard]] std::string encode(const Shape& shape);
/// Throws Error unless the bytes are a shape that `build_shape` could have given.
[[nodiscard]] Shape decode_shape(std::string_view bytes);

}  // namespace kiln::layout
