#pragma once

#include <kiln/kiln.hpp>

#include <cstddef>

namespace ocean {

/// The cells of a channel that wraps round from east to west, and how a field stores them with their halo.
struct Grid {
  /// The halo is wide enough for the widest stencil.
  static constexpr int max_radius = 3;
  /// Each row's first interior cell starts a 128-byte line, so that a warp's loads and stores touch few lines.
  static constexpr int line = 16;

  constexpr Grid(int columns, int rows)
      : nx(columns), ny(rows), pitch((nx + 2 * halo + line - 1) / line * line), origin(halo * pitch + line) {}

  [[nodiscard]] std::size_t offset(int i, int j) const {
    return static_cast<std::size_t>(origin + i + kiln::index{pitch} * j);
  }
  [[nodiscard]] std::size_t storage() const { return offset(0, ny + halo); }
  [[nodiscard]] std::size_t cells() const { return static_cast<std::size_t>(kiln::index{nx} * ny); }

  int nx;
  int ny;
  int halo = max_radius;
  int pitch;
  int origin;  ///< Where cell (0, 0) is stored.
};

}  // namespace ocean

KILN_ADAPT(ocean::Grid, nx, ny, halo, pitch, origin);
