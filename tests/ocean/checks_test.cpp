#include "examples/ocean/checks.hpp"

#include <cmath>

#include "examples/ocean/model.hpp"
#include "tests/support/support.hpp"

namespace {

/// 64 cells of still water, one deep, with two tracers at a concentration of 1.
ocean::Snapshot still_water() {
  ocean::Snapshot values(ocean::allocate_state(kiln::Engine().device("cpu"), {.nx = 8, .ny = 8, .tracers = 2}));
  values.h.assign(64, 1);
  values.tracers.assign(2, values.h);
  return values;
}

}  // namespace

TEST_CASE("the ocean's checks see one wrong cell, or one NaN, in any variable") {
  const ocean::Snapshot right = still_water();
  CHECK(largest_difference(right, right) == 0);
  CHECK(largest_drift(right, right) == 0);

  ocean::Snapshot wrong = right;
  for (ocean::Cells* cells : {&wrong.h, &wrong.u, &wrong.v, &wrong.tracers[0], &wrong.tracers[1]}) {
    const bool conserved = cells != &wrong.u && cells != &wrong.v;
    const double kept = cells->at(9);
    cells->at(9) = kept - 0.5;
    CHECK(largest_difference(right, wrong) == 0.5);
    CHECK(largest_drift(right, wrong) == (conserved ? 0.5 / 64 : 0));
    cells->at(9) = std::nan("");
    CHECK(std::isnan(largest_difference(right, wrong)));
    CHECK(std::isnan(largest_drift(right, wrong)) == conserved);
    cells->at(9) = kept;
  }
}
