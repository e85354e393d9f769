#pragma once

#include "examples/ocean/snapshot.hpp"

namespace ocean {

/// One step in plain host loops, with the coefficients and boundary conditions of `state`.
/// It has no code in common with the kernels, and uses no halos.
void step_reference(Snapshot& values, const State& state);

}  // namespace ocean
