#include "tests/private/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view slices_source = R"(
  void note(kiln::index i, kiln::index j, kiln::index k, kiln::index l, const auto& kept) {
    kept[0] = (i + 2) + 5 * ((j - 7) + 3 * (k + 4 * (l - 1)));
    kept.data()[kept.size() - 1] = -1;
  }
  long first(kiln::index i, const auto& kept) { return kept[0] == i && kept[2] == -1; })";

TEST_CASE("slices count from the range's first iteration, and pass data between kernels") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto kept = device.zeros<long>(3 * 6000 + 1);
    const Range box = range(Interval{-2, 3}, Interval{7, 10}, 4, Interval{1, 101});
    engine.kernel(slices_source, "note")(device.stream(), box, slices(kept, 3));
    CHECK(engine.kernel(slices_source, "first")
              .reduce(device.stream(), range(6000), sum<long>, slices(Buffer<const long>(kept), fold(3))) == 6000);
    CHECK(kept.download().back() == 0);
  });
}

TEST_CASE("a buffer too small for its slices is refused at every launch") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Stream& stream = device.stream();
    const Kernel first = engine.kernel(slices_source, "first");
    const auto kept = device.zeros<long>(30);
    first(stream, range(10), slices(kept, 3));
    CHECK_CONTAINS(
        error_of([&] { first(stream, range(11), slices(kept, 3)); }),
        "argument 1 needs a slice of 3 elements for each of 11 iterations, 33 in all, but its buffer has 30");
    CHECK_CONTAINS(error_of([&] { first(stream, range(10), slices(kept.subspan(1), 3)); }), "its buffer has 29");
    CHECK_CONTAINS(error_of([&] { first(stream, range(index{1} << 62U), slices(kept, 4)); }), "overflows");
    CHECK_CONTAINS(error_of([&] { first(stream, range(1), slices(kept, -1)); }), "negative");
    Launch bound = first.bind(stream, range(10), slices(kept, 3));
    CHECK_CONTAINS(error_of([&] { bound.set(1, slices(kept.subspan(2), 3)); }), "its buffer has 28");
    bound();
    CHECK(engine.stats().launches == 2);
  });
}

}  // namespace
}  // namespace kiln::test
