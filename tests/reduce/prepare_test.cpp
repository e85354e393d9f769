#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view last_source =
    "int last(kiln::index, auto out, const auto& table) { return out[0] = table.back(); }";

TEST_CASE("a launch waits for the compile that prepare started" * doctest::test_suite("threads")) {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel last = engine.kernel(last_source, "last");
    const auto out = device.zeros<int>(1);
    last.prepare(device, range(1), out, std::vector{0, 0});
    last(device.stream(), range(1), out, std::vector{1, 2});
    CHECK(out.download()[0] == 2);
    CHECK(engine.stats().compiles == 1);

    last.prepare(device, range(1), sum<int>, out, std::vector{0}).get();
    CHECK(engine.stats().compiles == 2);
    CHECK(last.reduce(device.stream(), range(1), sum<int>, out, std::vector{7}) == 7);
    CHECK(engine.stats().compiles == 2);
    CHECK(engine.stats().disk_hits == 0);
  });
}

TEST_CASE("the future and the launch both throw a compile error, from one compile" * doctest::test_suite("threads")) {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel broken = engine.kernel("void broken(kiln::index) { nowhere(); }", "broken");
    const std::string message = error_of([&] { broken.prepare(device, range(1)).get(); });
    CHECK_CONTAINS(message, "nowhere");
    CHECK(error_of([&] { broken(device.stream(), range(1)); }) == message);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("a future outlives its kernel and its engine" * doctest::test_suite("threads")) {
  if (!has_cpu()) return;
  std::shared_future<void> compiled;
  {
    const Engine engine({.disk_cache = false});
    const Device device = engine.device("cpu");
    compiled = engine.kernel(last_source, "last").prepare(device, range(1), device.zeros<int>(1), std::vector{1});
  }
  CHECK_NOTHROW(compiled.get());
}

}  // namespace
}  // namespace kiln::test
