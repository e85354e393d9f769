#pragma once

#include "examples/ocean/snapshot.hpp"

namespace ocean {

// Both functions return NaN if any value is NaN. Test them with `error <= tolerance`, so that a NaN fails.

/// The largest difference in any cell of any variable.
[[nodiscard]] double largest_difference(const Snapshot& a, const Snapshot& b);

/// The largest relative change in the volume of water or in the amount of any tracer.
[[nodiscard]] double largest_drift(const Snapshot& before, const Snapshot& after);

}  // namespace ocean
