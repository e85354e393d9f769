#pragma once

// The host and the kernels both compile this header, so it includes nothing of kiln's.
namespace particles {

struct Particle {
  double x;  ///< In cells, along a line whose ends meet.
  double velocity;
  float charge;
  short mass;

  constexpr void push(double field, double dt, int cells) {
    velocity += dt * field * charge / mass;
    x += dt * velocity;
    while (x < 0) x += cells;
    while (x >= cells) x -= cells;
  }
};

/// The two grid points around a position. `share` is the weight of the right-hand one in a linear interpolation.
struct Neighbours {
  constexpr Neighbours(double x, int cells) : left(static_cast<int>(x)), right((left + 1) % cells), share(x - left) {}

  int left;
  int right;
  double share;
};

}  // namespace particles
