#pragma once

#include "examples/ocean/snapshot.hpp"

namespace ocean {

// Both return NaN if they meet one, so compare as `error <= tolerance`.

/// The largest difference in any cell of any variable.
[[nodiscard]] double largest_difference(const Snapshot& a, const Snapshot& b);

/// The largest relative change in the volume of water or in the amount of any tracer.
[[nodiscard]] double largest_drift(const Snapshot& before, const Snapshot& after);

}  // namespace ocean
