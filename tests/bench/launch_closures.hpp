#pragma once

#include <kiln/kiln.hpp>

#include <array>
#include <memory>
#include <string>
#include <vector>

// A closure of 5,832 bytes as a model would build it: 100 fields of 56 bytes, each behind wrappers, and 29 weights.
namespace kiln::bench::wrapped {

struct Grid {
  int nx = 40;
  int ny = 30;
  int halo = 1;
};

struct Walls {
  double south = 0;
  double north = 0;
};

struct Field {
  std::string name;
  Buffer<float> data;
  std::shared_ptr<const Grid> grid;
  Walls walls;
  double scale = 1;
  double offset = 0;
  double diffusivity = 0;
};

struct Model {
  std::vector<Field> fields;
  std::array<double, 29> weights{};
};

inline constexpr std::size_t model_bytes = 5832;

}  // namespace kiln::bench::wrapped

KILN_ADAPT(kiln::bench::wrapped::Grid, nx, ny, halo);
KILN_ADAPT(kiln::bench::wrapped::Walls, south, north);
KILN_ADAPT(kiln::bench::wrapped::Model, fields, weights);

template <>
struct kiln::adapt<kiln::bench::wrapped::Field> {
  static void fields(const bench::wrapped::Field& field, auto& out) {
    out("data", field.data);
    out("grid", fold(*field.grid));
    out("walls", field.walls);
    out("scale", field.scale);
    out("offset", field.offset);
    out("diffusivity", field.diffusivity);
  }
};

namespace kiln::bench::wrapped {

/// Its fields are slices of one new buffer. `model_source` stores `last` in its output.
[[nodiscard]] inline Model make_model(const Device& device, double last) {
  constexpr std::size_t count = 100;
  const Buffer<float> storage = device.zeros<float>(count);
  const auto grid = std::make_shared<const Grid>();
  Model model;
  for (std::size_t n = 0; n < count; ++n)
    model.fields.push_back({"c" + std::to_string(n), storage.subspan(n, 1), grid, {}});
  model.fields.back().offset = last;
  return model;
}

inline constexpr std::string_view model_source =
    "void last(kiln::index, const auto& out, const auto& model) { out[0] = model.fields.back().offset; }";

}  // namespace kiln::bench::wrapped
