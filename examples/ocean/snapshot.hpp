#pragma once

#include <vector>

#include "examples/ocean/state.hpp"

namespace ocean {

/// A field's cells on the host, row after row, without a halo.
using Cells = std::vector<double>;

/// The present values of a model, on the host.
struct Snapshot {
  explicit Snapshot(const State& state)
      : grid(*state.flow.h.now.grid),
        h(state.flow.h.now.download()),
        u(state.flow.u.now.download()),
        v(state.flow.v.now.download()) {
    for (const Variable& tracer : state.tracers) tracers.push_back(tracer.now.download());
  }

  Grid grid;
  Cells h;
  Cells u;
  Cells v;
  std::vector<Cells> tracers;
};

}  // namespace ocean
