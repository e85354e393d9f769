#include <limits>
#include <numbers>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

/// What the expression gives in a kernel that follows these declarations.
[[nodiscard]] double value_of(const Engine& engine, const Device& device, const std::string& declarations,
                              const std::string& expression, const KernelOptions& options = {}) {
  const Buffer<double> out = device.zeros<double>(1);
  const std::string source = declarations + "\n__global__ void k(double* out) { out[0] = " + expression + "; }";
  engine.kernel(source, "k", options)(device.stream(), grid(1, 1), out);
  return out.download()[0];
}

TEST_CASE("a name that kiln provides means what the source declares") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(value_of(engine, device,
                   "typedef long long int64_t; int f(long) { return 1; } int f(long long) { return 2; }",
                   "f(int64_t()) + sizeof(uint64_t)") == 10);
    CHECK(value_of(engine, device, "namespace lib { enum Kind { FP_ZERO = 7, FP_NAN }; }", "lib::FP_NAN") == 8);
    CHECK(value_of(engine, device, "constexpr double M_PI = 3;", "M_PI + int(M_E)") == 5);
    CHECK(value_of(engine, device, "#ifndef M_PI\n#define M_PI 3\n#endif", "M_PI") == 3);
    CHECK(value_of(engine, device, "", "M_PI + sizeof(int8_t)", {.options = {"-DM_PI=3", "-Dint8_t=short"}}) == 5);
    CHECK(value_of(engine, device, "template <class A, class B> int max(A, B) { return 9; }", "max(1, 2.5)") == 9);
    CHECK(value_of(engine, device, "constexpr int isnormal = 4;", "isnormal") == 4);
  });
}

TEST_CASE("the constants need no include, and <cmath> makes macros of them") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(value_of(engine, device, "", "std::min(M_PI, out[0] + 4)") == std::numbers::pi);
    CHECK(value_of(engine, device, "", "-INFINITY") == -std::numeric_limits<double>::infinity());
    CHECK(value_of(engine, device, "", "fpclassify(out[0]) == FP_ZERO && fpclassify(NAN) == FP_NAN") == 1);
    CHECK(value_of(engine, device, "#include <cmath>\n#if !defined M_PI || !defined FP_NAN\n#error\n#endif",
                   "M_PI * (std::fpclassify(1.0) == FP_NORMAL)") == std::numbers::pi);
  });
}

TEST_CASE("a source may specialise numeric_limits") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(value_of(engine, device,
                   "#include <limits>\nstruct Fixed { int raw; };\n"
                   "namespace std { template <> struct numeric_limits<Fixed> { static Fixed max() { return {7}; } }; }",
                   "std::numeric_limits<const Fixed>::max().raw + std::numeric_limits<signed char>::max()") == 134);
  });
}

TEST_CASE("an error in a source with such a name is the source's own error") {
  const auto check = [](const char* target) {
    const Kernel kernel =
        Engine({.disk_cache = false})
            .kernel("typedef long long int64_t;\nvoid k(kiln::index) { int64_t n = 0;\nmisspelt = n; }", "k");
    const std::string error = error_of([&] { return kernel.plan(target, range(1)); });
    CHECK_CONTAINS(error, "misspelt");
    CHECK_LACKS(error, "int64_t");
  };
  if (has_cpu()) check("cpu");
  if (has_nvrtc()) check("sm_90");
}

TEST_CASE("CUDA's vector types have the same layout on each back end") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(value_of(engine, device, "", "make_float1(2).x + sizeof(short1) + alignof(uchar4) + alignof(int4)") == 24);
  });
}

}  // namespace
}  // namespace kiln::test
