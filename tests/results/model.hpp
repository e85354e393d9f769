#pragma once

#include <kiln/kiln.hpp>

#include <memory>
#include <string>
#include <string_view>

// Host types of the kind that a simulation has, for all the tests here.
namespace model {

struct Grid {
  int nx;
  int ny;
  int halo;
};

/// Its rule follows a pointer, so the rule can't run on a default-constructed object.
struct Field {
  std::string name;
  kiln::Buffer<float> data;
  std::shared_ptr<const Grid> grid;
};

struct Tracer {
  std::string units;
  Field field;
};

struct Point {
  char tag;
  double weight;
  short level;
};

}  // namespace model

KILN_ADAPT(model::Grid, nx, ny, halo);
KILN_ADAPT(model::Point, tag, weight, level);

template <>
struct kiln::adapt<model::Field> {
  static void fields(const model::Field& field, auto& out) {
    out("data", field.data);
    out("grid", kiln::fold(*field.grid));
  }
  static constexpr std::string_view methods = R"(
    float& operator()(kiln::index i, kiln::index j) const { return data[i + grid.nx * j]; })";
};

template <>
struct kiln::adapt<model::Tracer> {
  static const model::Field& convert(const model::Tracer& tracer) { return tracer.field; }
};
