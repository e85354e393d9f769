#include <set>

#include "tests/private/fixtures.hpp"
#include "tests/support/allocations.hpp"

namespace kiln::test {
namespace {

TEST_CASE("scratch memory depends on the threads and the budget, not on the range") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<long>(3'000'000);
    const auto spread = [&](const Range& span) {
      address_kernel(engine)(device.stream(), span, out, scratch<long>(4));
      const std::vector<long> addresses = out.subspan(0, static_cast<std::size_t>(span.size())).download();
      const auto [least, most] = std::ranges::minmax(addresses);
      CHECK(least != 0);
      if (device.name() != "cpu") CHECK_MESSAGE(addresses[1] - addresses[0] == 8, "neighbours' elements are adjacent");
      return most - least;
    };
    CHECK(spread(range(out.size())) < 32 * 1'000'000);
    CHECK(spread(range(10'000).private_budget(200)) < 200);
  });
}

TEST_CASE("each stream and bound launch has its own workspace, which all of a stream's kernels use") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel address = address_kernel(engine);
    const auto out = device.zeros<long>(5);
    const auto at = [&](index i) { return range(Interval{i, i + 1}); };
    const Stream other = device.new_stream();
    const Launch first = address.bind(other, at(0), out, scratch<int>(100));
    const Launch second = address.bind(other, at(1), out, scratch<int>(100));
    first();
    second();
    address(other, at(2), out, scratch<int>(100));
    address(device.stream(), at(3), out, scratch<int>(100));
    marking_kernel(engine, "void same(kiln::index i, auto out, const auto& work) { out[i] = long(&work[0]); }", "same")(
        device.stream(), at(4), out, scratch<int>(50));
    const std::vector<long> addresses = out.download();
    CHECK(std::set(addresses.begin(), addresses.end()).size() == 4);
    CHECK(addresses[3] == addresses[4]);
  });
}

TEST_CASE("a repeated launch that uses a workspace allocates nothing") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel uses = engine.kernel(R"(
      int uses(kiln::index, const auto& work, const auto& kept) {
        return work[0] = kept[0] = kiln::local<int>(2).size();
      })",
                                      "uses");
    const Stream& stream = device.stream();
    const auto kept = device.zeros<int>(1);
    const Range span = range(1).arena(8);
    const Launch bound = uses.bind(stream, span, scratch<int>(99), slices(kept, 1));
    int total = 0;
    const auto round = [&] {
      const std::size_t before = allocations;
      bound();
      uses(stream, span, scratch<int>(99), slices(kept, 1));
      uses.reduce(stream, span, sum<int>.into(kept), scratch<int>(99), slices(kept, 1));
      total += uses.reduce(stream, span, sum<int>, scratch<int>(99), slices(kept, 1));
      return allocations - before;
    };
    CHECK(round() > 0);
    CHECK(round() + round() == 0);
    CHECK(total == 6);
  });
}

}  // namespace
}  // namespace kiln::test
