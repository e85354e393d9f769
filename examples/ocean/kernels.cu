// The ocean's kernels. kiln compiles them at run time, for a GPU or the CPU. Their `state` argument has the members
// that state.hpp lists.

using kiln::index;

/// What passes through the sides of a cell in one step.
struct Faces {
  double west, east, south, north;
};

/// The amount that crosses the face between q[-stride] and q[0].
double flux(const auto& scheme, const double* q, index stride, double transport, double diffusivity) {
  const double jump = q[0] - q[-stride];
  double centred = scheme.centred[0] * (q[0] + q[-stride]);
  double damping = scheme.damping[0] * jump;
  for (int k = 1; k < scheme.radius; ++k) {
    const double ahead = q[k * stride];
    const double behind = q[-(k + 1) * stride];
    centred += scheme.centred[k] * (ahead + behind);
    damping += scheme.damping[k] * (ahead - behind);
  }
  // A forward step sharpens gradients along the flow. Mixing in proportion to the square of the transport keeps it
  // stable.
  const double mixing = diffusivity + transport * transport;
  return transport * centred - fabs(transport) * damping - mixing * jump;
}

/// The amount of `q` that leaves a cell.
double outflow(const auto& scheme, const auto& q, index i, index j, const Faces& faces) {
  const double* here = &q.now(i, j);
  const index row = q.now.grid.pitch;
  return flux(scheme, here + 1, 1, faces.east, q.diffusivity) - flux(scheme, here, 1, faces.west, q.diffusivity) +
         flux(scheme, here + row, row, faces.north, q.diffusivity) -
         flux(scheme, here, row, faces.south, q.diffusivity);
}

double divergence(const Faces& faces) { return faces.east - faces.west + faces.north - faces.south; }

Faces transports(const auto& flow, index i, index j) {
  return {flow.transport_x(i, j), flow.transport_x(i + 1, j), flow.transport_y(i, j), flow.transport_y(i, j + 1)};
}

void find_transport(index i, index j, const auto& state) {
  const auto& flow = state.flow;
  const double u = flow.u.now(i, j);
  const double v = flow.v.now(i, j);
  const double here = flow.h.now(i, j);
  const double west = flow.h.now(i - 1, j);
  const double south = flow.h.now(i, j - 1);
  flow.transport_x(i, j) = u * (u > 0 ? west : here);
  flow.transport_y(i, j) = v * (v > 0 ? south : here);
}

void step_thickness(index i, index j, const auto& state) {
  state.flow.h.next(i, j) = state.flow.h.now(i, j) - divergence(transports(state.flow, i, j));
}

/// The new thickness, extrapolated a little in time. This damps short gravity waves, which a forward step would
/// amplify.
double surface(const auto& state, index i, index j) {
  const auto& h = state.flow.h;
  return h.next(i, j) + state.physics.wave_damping * (h.next(i, j) - h.now(i, j));
}

/// The velocity `q`, on the face between (i - di, j - dj) and (i, j), after advection and the pull of the new slope.
__forceinline__ double accelerated(const auto& state, const auto& q, index i, index j, int di, int dj) {
  const auto at_face = [&](const auto& field, index x, index y) { return (field(x, y) + field(x - di, y - dj)) / 2; };
  const auto& flow = state.flow;
  const Faces faces{at_face(flow.u.now, i, j), at_face(flow.u.now, i + 1, j), at_face(flow.v.now, i, j),
                    at_face(flow.v.now, i, j + 1)};
  const double advection = outflow(state.scheme, q, i, j, faces) - q.now(i, j) * divergence(faces);
  const double slope = surface(state, i, j) - surface(state, i - di, j - dj);
  const double turning = (di * (faces.south + faces.north) - dj * (faces.west + faces.east)) / 2;
  return q.now(i, j) - advection - state.physics.gravity * slope + state.physics.coriolis * turning;
}

void step_velocity(index i, index j, const auto& state) {
  const double u = accelerated(state, state.flow.u, i, j, 1, 0);
  const double v = accelerated(state, state.flow.v, i, j, 0, 1);
  state.flow.u.next(i, j) = u;
  state.flow.v.next(i, j) = v;
}

/// Steps one cell of a group of tracers: `batches` batches of OCEAN_BATCH each.
void step_tracers(index i, index j, index group, const auto& state, int batches) {
  const Faces faces = transports(state.flow, i, j);
  const double thickness = state.flow.h.now(i, j);
  const double per_thickness = 1 / state.flow.h.next(i, j);

  // If there is only one group, `first` is 0 in every thread. All threads then read the same element of `tracers`, so
  // kiln can leave that vector in parameter space or constant memory.
  const int last = static_cast<int>(state.tracers.size()) - 1;
  const int first = batches * OCEAN_BATCH > last ? 0 : static_cast<int>(group) * batches * OCEAN_BATCH;
#pragma unroll 1
  for (int batch = 0; batch < batches; ++batch) {
    // A store might alias a later load, so all the loads come first. The GPU can then overlap a whole batch of them.
    double next[OCEAN_BATCH];
    double* place[OCEAN_BATCH];
#pragma unroll
    for (int n = 0; n < OCEAN_BATCH; ++n) {
      // A batch that runs past the end repeats the last tracer.
      const int t = first + batch * OCEAN_BATCH + n;
      const auto& q = state.tracers[t < last ? t : last];
      place[n] = &q.next(i, j);
      next[n] = (thickness * q.now(i, j) - outflow(state.scheme, q, i, j, faces)) * per_thickness;
    }
#pragma unroll
    for (int n = 0; n < OCEAN_BATCH; ++n) *place[n] = next[n];
  }
}

/// Fills the west and east halos from the other end of the channel.
void wrap_columns(index depth, index j, index n, const auto& variables) {
  const auto& q = variables[n].now;
  q(-1 - depth, j) = q(q.grid.nx - 1 - depth, j);
  q(q.grid.nx + depth, j) = q(depth, j);
}

/// Fills the south and north halos with the reflection that the boundary condition asks for.
void reflect_rows(index i, index depth, index n, const auto& variables) {
  const auto& q = variables[n].now;
  const auto wall = variables[n].wall;
  using Wall = kiln::type_of<decltype(wall)>;
  const index ny = q.grid.ny;
  if (wall == Wall::closed) {
    q(i, -depth) = depth == 0 ? 0 : -q(i, depth);
    q(i, ny + depth) = depth == 0 ? 0 : -q(i, ny - depth);
  } else {
    const double sign = wall == Wall::no_slip ? -1 : 1;
    q(i, -1 - depth) = sign * q(i, depth);
    q(i, ny + depth) = sign * q(i, ny - 1 - depth);
  }
}

/// Sets the initial state: bands of dye over an eastward jet. The slope of the surface balances the jet, and a small
/// disturbance makes it break into eddies.
void start(index i, index j, const auto& state) {
  const auto& flow = state.flow;
  const auto& physics = state.physics;
  const double nx = flow.h.now.grid.nx;
  const double ny = flow.h.now.grid.ny;
  const double width = ny / 20;
  const double across = (j + 0.5 - ny / 2) / width;
  const double profile = tanh(across);
  const double phase = 2 * 3.141592653589793 * (i + 0.5) / nx;

  flow.u.now(i, j) = physics.jet_speed * (1 - profile * profile);
  flow.v.now(i, j) = physics.jet_speed * exp(-across * across / 4) * (0.2 * sin(4 * phase) + 0.05 * sin(3 * phase));
  flow.h.now(i, j) = 1 - physics.coriolis * physics.jet_speed * width * profile / physics.gravity;

  const double bands = static_cast<double>(state.tracers.size());
  const double band_width = fmax(ny / bands, 1.5);
  double centre = ny / bands / 2;
#pragma unroll 1
  for (const auto& tracer : state.tracers) {
    const double distance = (j + 0.5 - centre) / band_width;
    // A little dye everywhere keeps the band's tails from becoming subnormal numbers, which are slow on a CPU.
    tracer.now(i, j) = 1e-6 + exp(-distance * distance / 2);
    centre += ny / bands;
  }
}
