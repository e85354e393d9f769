#include <climits>
#include <cstddef>
#include <cstdint>

#include "tests/parameters/fixture.hpp"

namespace host {
enum class Turn { left, right };
}
KILN_ENUM(host::Turn, left, right);

namespace kiln::test {
namespace {

constexpr std::string_view number_kernels = R"(
  enum Mode { add, scale };
  enum class Small : unsigned char { low = 1, high = 200 };
  enum class Bend { left, right, back };
  enum class Swapped { right, left };
  __global__ void size(double* out, size_t n) { *out = n; }
  __global__ void count(double* out, int n) { *out = n; }
  __global__ void byte(double* out, const unsigned char& n) { *out = n; }
  __global__ void truth(double* out, bool b) { *out = b; }
  __global__ void mode(double* out, Mode m) { *out = m == scale; }
  __global__ void small(double* out, Small s) { *out = s == Small::high; }
  __global__ void bend(double* out, Bend b) { *out = b == Bend::right; }
  __global__ void swapped(double* out, Swapped s) { *out = s == Swapped::right; }
  void ranged(kiln::index, double* out, int n, Mode m = add) { *out = n + m; }
  void ranged_truth(kiln::index, double* out, bool b) { *out = b; }
  #define check(x) broken
  #define kiln broken)";

enum class Mode { add, scale };

TEST_CASE("an integer parameter takes any integer whose value fits") {
  with_each_rig(number_kernels, [](const Rig& rig) {
    rig.expect(0, "size", 0);
    rig.expect(INT_MAX, "size", INT_MAX);
    rig.expect(INT_MAX, "count", std::size_t{INT_MAX});
    rig.expect(INT_MIN, "count", std::int64_t{INT_MIN});
    rig.expect(255, "byte", fold(255L));
    rig.expect(1, "truth", 1);
    rig.expect_over(range(1), 5, "ranged", std::size_t{5});
    rig.expect_over(range(1), 1, "ranged_truth", 4);
  });
}

TEST_CASE("an integer that doesn't fit is an error, and the entry doesn't run") {
  with_each_rig(number_kernels, [](const Rig& rig) {
    CHECK_CONTAINS(rig.error("byte", fold(256)),
                   "argument 2 is of type int, and its value doesn't fit in parameter 2 of byte");
    CHECK_CONTAINS(rig.error("size", fold(-1)), "doesn't fit in parameter 2 of size");
    CHECK_CONTAINS(rig.error("count", 1.0), "would narrow");
    if (!rig.runs()) return;
    CHECK_CONTAINS(rig.error("size", -1),
                   "argument 2 is of type int, and its value doesn't fit in parameter 2 of size");
    CHECK_CONTAINS(rig.error("count", std::size_t{INT_MAX} + 1), "doesn't fit");
    CHECK_CONTAINS(rig.error("count", SIZE_MAX), "doesn't fit");
    CHECK_CONTAINS(rig.error("count", std::int64_t{INT_MIN} - 1), "doesn't fit");
    CHECK_CONTAINS(rig.error("truth", 2), "doesn't fit");
    CHECK_CONTAINS(rig.error("small", 456), "doesn't fit");
  });
}

TEST_CASE("over a range, an integer wraps as in C++") {
  with_each_rig(number_kernels,
                [](const Rig& rig) { rig.expect_over(range(1), 5, "ranged", (std::size_t{1} << 32U) + 5); });
}

TEST_CASE("a repeated or bound launch checks each new value") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel count = engine.kernel(number_kernels, "count");
    const auto out = device.zeros<double>(1);
    count(device.stream(), grid(1, 1), out, 3L);
    count(device.stream(), grid(1, 1), out, LONG_MAX);
    CHECK_CONTAINS(error_of([&] { device.stream().synchronize(); }), "doesn't fit");
    Launch bound = count.bind(device.stream(), grid(1, 1), out, 4L);
    bound();
    bound.set(2, LONG_MIN);
    bound();
    CHECK_CONTAINS(error_of([&] { device.stream().synchronize(); }), "doesn't fit");
    CHECK(out.download()[0] == 4);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("an enum that the source defines takes a host enum") {
  with_each_rig(number_kernels, [](const Rig& rig) {
    rig.expect(1, "mode", Mode::scale);
    rig.expect(0, "mode", fold(Mode::add));
    rig.expect(1, "small", Mode{200});
    rig.expect_over(range(1), 6, "ranged", 5, fold(Mode::scale));
    rig.expect(1, "bend", host::Turn::right);
    rig.expect(1, "bend", fold(host::Turn::right));
    CHECK_CONTAINS(rig.error("swapped", host::Turn::right),
                   "argument 2 is of type host::Turn, whose left is 0, but not in the enum of parameter 2 of swapped");
    CHECK_CONTAINS(rig.error("count", host::Turn::right), "which parameter 2 of count does not take");
    CHECK_CONTAINS(rig.error("mode", 1.0F), "which parameter 2 of mode does not take");
  });
}

}  // namespace
}  // namespace kiln::test
