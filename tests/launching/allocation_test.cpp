#include "tests/bench/launch_closures.hpp"
#include "tests/launching/fixtures.hpp"
#include "tests/support/allocations.hpp"

namespace kiln::test {
namespace {

/// Allocations in 50 calls, after a few that may set things up.
[[nodiscard]] std::size_t allocations_in(std::invocable<int> auto launch) {
  for (int n = 0; n < 4; ++n) launch(n);
  const std::size_t before = allocations;
  for (int n = 4; n < 54; ++n) launch(n);
  return allocations - before;
}

TEST_CASE("a repeated launch allocates nothing") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Stream& stream = device.stream();
    const auto out = device.zeros<double>(1);
    const Kernel total = engine.kernel(
        "void total(kiln::index, auto out, const auto& table, double scale) { out[0] = scale * table.back(); }",
        "total");
    const std::size_t before = allocations;
    total(stream, range(1), out, ramp(3), 1.0);
    REQUIRE_MESSAGE(allocations > before + 10, "the counter sees the library's allocations");

    for (const std::size_t length : {3U, 729U, 131'072U}) {
      CAPTURE(length);
      Doubles table = ramp(length);
      CHECK(allocations_in([&](int n) { total(stream, range(1), out, table, 1.0 * n); }) == 0);
      CHECK(allocations_in([&](int) { total(stream, range(1), out, (++table.back(), table), 1.0); }) == 0);
      Launch bound = total.bind(stream, range(1), out, table, 1.0);
      CHECK(allocations_in([&](int n) { bound.set(3, 1.0 * n)(); }) == 0);
      CHECK(out.download()[0] == 53 * table.back());
    }

    const Kernel last = engine.kernel(bench::wrapped::model_source, "last");
    const std::array models{bench::wrapped::make_model(device, 1), bench::wrapped::make_model(device, 2)};
    CHECK(allocations_in([&](int n) { last(stream, range(1), out, models[static_cast<std::size_t>(n % 2)]); }) == 0);
    CHECK(out.download()[0] == 2);

    const auto shared = std::make_shared<Doubles>(ramp(1000));
    const Kernel both = engine.kernel(
        "void both(kiln::index, auto out, const auto& a, const auto& b) { out[0] = a[1] + b[2]; }", "both");
    CHECK(allocations_in([&](int) { both(stream, range(1), out, shared, shared); }) == 0);
    CHECK(out.download()[0] == 3);
  });
}

}  // namespace
}  // namespace kiln::test
