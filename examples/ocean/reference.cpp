#include "examples/ocean/reference.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

namespace ocean {
namespace {

/// Reads cells at any position, by wrapping and reflecting it into the channel.
struct Extended {
  [[nodiscard]] double operator()(int i, int j) const {
    if (i < 0) i += grid.nx;
    if (i >= grid.nx) i -= grid.nx;
    if (wall == Wall::closed) {
      if (j == 0 || j == grid.ny) return 0;
      if (j < 0 || j > grid.ny) return -stored(i, j < 0 ? -j : 2 * grid.ny - j);
    } else if (j < 0 || j >= grid.ny) {
      return (wall == Wall::no_slip ? -1 : 1) * stored(i, j < 0 ? -1 - j : 2 * grid.ny - 1 - j);
    }
    return stored(i, j);
  }
  [[nodiscard]] double stored(int i, int j) const { return cells.data()[i + std::ptrdiff_t{grid.nx} * j]; }

  const Grid& grid;
  const Cells& cells;
  Wall wall;
  double diffusivity = 0;
};

[[nodiscard]] Cells tabulate(const Grid& grid, const auto& value_at) {
  Cells cells;
  cells.reserve(grid.cells());
  for (int j = 0; j < grid.ny; ++j) {
    for (int i = 0; i < grid.nx; ++i) cells.push_back(value_at(i, j));
  }
  return cells;
}

/// The textbook one-sided stencils. `q(0)` is the cell just upstream of the face, and `q(1)` the one downstream.
[[nodiscard]] double upwind_value(int radius, const auto& q) {
  if (radius == 1) return q(0);
  if (radius == 2) return (-q(-1) + 5 * q(0) + 2 * q(1)) / 6;
  return (2 * q(-2) - 13 * q(-1) + 47 * q(0) + 27 * q(1) - 3 * q(2)) / 60;
}

/// The amount that crosses the face between (i - di, j - dj) and (i, j).
[[nodiscard]] double flux(int radius, const Extended& q, int i, int j, int di, int dj, double transport) {
  const double value = upwind_value(radius, [&](int downstream) {
    const int shift = transport > 0 ? downstream - 1 : -downstream;
    return q(i + shift * di, j + shift * dj);
  });
  return transport * value - (q.diffusivity + transport * transport) * (q(i, j) - q(i - di, j - dj));
}

using Faces = std::array<double, 4>;

[[nodiscard]] double outflow(int radius, const Extended& q, int i, int j, const Faces& faces) {
  const auto [west, east, south, north] = faces;
  return (flux(radius, q, i + 1, j, 1, 0, east) + flux(radius, q, i, j + 1, 0, 1, north)) -
         (flux(radius, q, i, j, 1, 0, west) + flux(radius, q, i, j, 0, 1, south));
}

[[nodiscard]] double divergence(const Faces& faces) { return (faces[1] - faces[0]) + (faces[3] - faces[2]); }

}  // namespace

void step_reference(Snapshot& values, const State& state) {
  const Grid& grid = values.grid;
  const int radius = state.scheme.radius;
  const Physics& physics = state.physics;
  const auto extend = [&](const Cells& cells, const Variable& like) {
    return Extended{grid, cells, like.wall, like.diffusivity};
  };
  const Extended h = extend(values.h, state.flow.h);
  const Extended u = extend(values.u, state.flow.u);
  const Extended v = extend(values.v, state.flow.v);

  const Cells eastward = tabulate(grid, [&](int i, int j) { return u(i, j) * h(u(i, j) > 0 ? i - 1 : i, j); });
  const Cells northward = tabulate(grid, [&](int i, int j) { return v(i, j) * h(i, v(i, j) > 0 ? j - 1 : j); });
  const auto transports = [x = extend(eastward, state.flow.u), y = extend(northward, state.flow.v)](int i, int j) {
    return Faces{x(i, j), x(i + 1, j), y(i, j), y(i, j + 1)};
  };
  Cells next_h = tabulate(grid, [&](int i, int j) { return h(i, j) - divergence(transports(i, j)); });
  const Extended new_h = extend(next_h, state.flow.h);

  const auto surface = [&](int i, int j) { return std::lerp(h(i, j), new_h(i, j), 1 + physics.wave_damping); };
  const auto advected = [&](const Extended& q, int i, int j, const Faces& faces) {
    return q(i, j) * (1 + divergence(faces)) - outflow(radius, q, i, j, faces);
  };
  Cells next_u = tabulate(grid, [&](int i, int j) {
    const double south = (v(i - 1, j) + v(i, j)) / 2;
    const double north = (v(i - 1, j + 1) + v(i, j + 1)) / 2;
    return advected(u, i, j, {(u(i - 1, j) + u(i, j)) / 2, (u(i, j) + u(i + 1, j)) / 2, south, north}) -
           physics.gravity * (surface(i, j) - surface(i - 1, j)) + physics.coriolis * (south + north) / 2;
  });
  Cells next_v = tabulate(grid, [&](int i, int j) {
    if (j == 0) return 0.0;
    const double west = (u(i, j - 1) + u(i, j)) / 2;
    const double east = (u(i + 1, j - 1) + u(i + 1, j)) / 2;
    return advected(v, i, j, {west, east, (v(i, j - 1) + v(i, j)) / 2, (v(i, j) + v(i, j + 1)) / 2}) -
           physics.gravity * (surface(i, j) - surface(i, j - 1)) - physics.coriolis * (west + east) / 2;
  });

  for (std::size_t t = 0; t < values.tracers.size(); ++t) {
    const Extended dye = extend(values.tracers[t], state.tracers[t]);
    values.tracers[t] = tabulate(grid, [&](int i, int j) {
      return (h(i, j) * dye(i, j) - outflow(radius, dye, i, j, transports(i, j))) / new_h(i, j);
    });
  }
  values.h = std::move(next_h);
  values.u = std::move(next_u);
  values.v = std::move(next_v);
}

}  // namespace ocean
