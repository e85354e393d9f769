#pragma once

#include "engine/closure/shape.hpp"
#include "engine/closure/value.hpp"

namespace kiln::closure {

/// A folded table above this size stays run-time data: its source would take seconds to compile, for no gain.
inline constexpr std::size_t max_folded_table_bytes = 65'536;

/// The shape of a walk. What differs among an array's elements becomes run-time data, or else an Error.
[[nodiscard]] Shape build_shape(ValueTree& values, bool fold_integers);

}  // namespace kiln::closure
