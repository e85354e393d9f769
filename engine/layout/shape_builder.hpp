#pragma once

#include "engine/arguments/value.hpp"
#include "engine/layout/shape.hpp"

namespace kiln::layout {

/// A folded table above this size stays run-time data: its source would take seconds to compile, for no gain.
inline constexpr std::size_t max_folded_table_bytes = 65'536;

/// The shape of a walk. What differs among an array's elements becomes run-time data, or else an Error.
[[nodiscard]] Shape build_shape(arguments::ValueTree& values, bool fold_integers);

}  // namespace kiln::layout
