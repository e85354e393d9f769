#pragma once

#include <kiln/kiln.hpp>

#include <array>
#include <stdexcept>
#include <string>

#include "examples/ocean/grid.hpp"

namespace ocean {

inline constexpr std::array orders{1, 3, 5};

/// An upwind-biased value at a face, from the `radius` pairs of cells around it: a centred part, which weights
/// each pair's sum, and a damping part, which weights its difference.
struct Scheme {
  int radius;
  std::array<double, Grid::max_radius> centred;
  std::array<double, Grid::max_radius> damping;
};

[[nodiscard]] constexpr Scheme upwind(int order) {
  switch (order) {
    case 1: return {1, {1.0 / 2}, {1.0 / 2}};
    case 3: return {2, {7.0 / 12, -1.0 / 12}, {3.0 / 12, -1.0 / 12}};
    case 5: return {3, {37.0 / 60, -8.0 / 60, 1.0 / 60}, {10.0 / 60, -5.0 / 60, 1.0 / 60}};
    default: throw std::invalid_argument("there is no scheme of order " + std::to_string(order) + ": use 1, 3 or 5");
  }
}

}  // namespace ocean

KILN_ADAPT(ocean::Scheme, radius, centred, damping);
