#pragma once

#include <kiln/kiln.hpp>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "examples/ocean/grid.hpp"

namespace ocean {

/// A value for each cell of a grid, on a device.
struct Field {
  Field(const kiln::Device& device, std::shared_ptr<const Grid> cells)
      : grid(std::move(cells)), data(device.zeros<double>(grid->storage())) {}

  /// The cells without their halo, row after row.
  [[nodiscard]] std::vector<double> download() const;

  std::shared_ptr<const Grid> grid;
  kiln::Buffer<double> data;
};

/// The boundary condition at the channel's south and north walls.
enum class Wall : std::uint8_t {
  no_flux,  ///< No gradient: a tracer stays in, a current slips along.
  no_slip,  ///< Zero at the wall, half a cell from the nearest value.
  closed,   ///< Zero on the wall itself, for the velocity across it.
};

/// A quantity that the model steps forward.
struct Variable {
  Field now;
  Field next;
  double diffusivity;
  Wall wall;
};

}  // namespace ocean

/// A kernel sees a Field's data as a span. The grid is folded, so its sizes are constants in the code and take no
/// bytes.
template <>
struct kiln::adapt<ocean::Field> {
  static void fields(const ocean::Field& field, auto& out) {
    out("data", field.data);
    out("grid", kiln::fold(*field.grid));
  }
  static constexpr std::string_view methods = R"(
    double& operator()(kiln::index i, kiln::index j) const { return data[grid.origin + i + grid.pitch * j]; })";
};

KILN_ENUM(ocean::Wall, no_flux, no_slip, closed);
KILN_ADAPT(ocean::Variable, now, next, diffusivity, wall);
