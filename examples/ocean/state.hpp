#pragma once

#include <kiln/kiln.hpp>

#include <vector>

#include "examples/ocean/field.hpp"
#include "examples/ocean/scheme.hpp"

namespace ocean {

/// Lengths are in cells, times in steps, and thickness in mean depths.
struct Physics {
  double coriolis;
  double gravity = 0.14;
  double wave_damping = 0.15;
  double jet_speed = 0.2;
};

/// A layer of water on a C grid. Cell (i, j) owns its west and south faces.
struct Flow {
  Variable h;         ///< Thickness, at centres.
  Variable u;         ///< Eastward velocity, on west faces.
  Variable v;         ///< Northward velocity, on south faces.
  Field transport_x;  ///< Volume through west faces in this step.
  Field transport_y;
};

/// The model's whole state, which every kernel takes as one argument.
struct State {
  Physics physics;
  Scheme scheme;
  Flow flow;
  std::vector<Variable> tracers;
};

}  // namespace ocean

KILN_ADAPT(ocean::Physics, gravity, coriolis, wave_damping, jet_speed);
KILN_ADAPT(ocean::Flow, h, u, v, transport_x, transport_y);

template <>
struct kiln::adapt<ocean::State> {
  static void fields(const ocean::State& state, auto& out) {
    out("physics", state.physics);
    out("scheme", kiln::fold(state.scheme));
    out("flow", state.flow);
    out("tracers", state.tracers);
  }
};
