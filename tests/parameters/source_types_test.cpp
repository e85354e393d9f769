#include <array>

#include "tests/parameters/fixture.hpp"

enum Side { left_side, right_side };
KILN_ENUM(Side, left_side, right_side);
namespace host {
enum class Rule { plus, times };
}
KILN_ENUM(host::Rule, plus, times);

namespace kiln::test {
namespace {

TEST_CASE("the source may define an enum that KILN_ENUM names") {
  constexpr std::string_view source = R"(
    #include "rule.h"
    enum Side : unsigned char { left_side, right_side, inside };
    struct Both { Side side; Rule rules[2]; };
    __global__ void sided(double* out, Side side) { *out = side == right_side; }
    __global__ void both(double* out, Both b, const Rule* more) { *out = b.side + b.rules[1] + 2 * more[0]; })";
  const auto body = [](const Rig& rig) {
    rig.expect(1, "sided", right_side);
    const auto both = Record().add("side", right_side).add("rules", std::array{host::Rule::plus, host::Rule::times});
    rig.expect(4, "both", fold(both), rig.upload(std::vector{host::Rule::times}));
  };
  with_each_rig(source, body,
                {.files = {{"rule.h", "#ifndef RULE\n#define RULE\ntypedef enum { plus, times } Rule;\n#endif\n"}}});
  with_each_rig("enum Side { right_side, left_side }; __global__ void k(double*, Side) {}", [](const Rig& rig) {
    CHECK_CONTAINS(rig.error("k", right_side), "whose left_side is 0, but not in the enum of parameter 2 of k");
  });
}

TEST_CASE("kiln still defines an enum that the source hides, or has only in another scope") {
  constexpr std::string_view source = R"(
    #ifdef ON_THE_HOST
    #include "side.h"
    enum Side { left_side, right_side };
    #endif
    namespace other { enum Side { up }; }
    struct Holder { enum Side { down }; };
    void k(kiln::index, double* out, const auto& side) { *out = side == Side::right_side; })";
  with_each_rig(source, [](const Rig& rig) { rig.expect_over(range(1), 1, "k", right_side); },
                {.files = {{"side.h", "enum Side { left_side, right_side };\n"}}});
}

constexpr std::string_view grid_constant_kernels = R"(
  #include "table.h"
  struct Table { float values[400]; };
  template <class T, int> struct Of { using type = T; };
  __noinline__ float pick(const Table& t, int i) { return t.values[i]; }
  __global__ void plain(double*, const __grid_constant__ Table, int);
  __global__ void plain(double* out, const __grid_constant__ Table t, int i = 0) { *out = pick(t, i); }
  template <class T>
  __global__ void by_macro(double* out, IN_PLACE typename Of<T, (1 > 0)>::type const t, int i) { *out = pick(t, i); }
  template <class... T>
  __global__ void pack(double* out, int i, const __grid_constant__ T... t) { *out = (pick(t, i) + ...); }
  __global__ void small(double* __grid_constant__ const out, __grid_constant__ const unsigned int,
                        const __grid_constant__ long n) { *out = n; })";

TEST_CASE("a __grid_constant__ parameter isn't copied") {
  const KernelOptions options{.files = {{"table.h", "#ifndef IN_PLACE\n#define IN_PLACE __grid_constant__\n#endif\n"}}};
  std::array<float, 400> values{};
  values[9] = 3;
  const auto body = [&](const Rig& rig) {
    rig.expect(3, "plain", Record().add("values", values), 9);
    rig.expect(3, "by_macro<Table>", raw(values), 9);
    rig.expect(3, "pack<Table>", 9, raw(values));
    rig.expect(5, "small", 1, 5);
  };
  with_each_rig(grid_constant_kernels, body, options);
  if (!has_nvrtc()) return;
  const auto stack_of = [&](std::string_view entry, const auto&... arguments) {
    const Kernel kernel = Engine({.disk_cache = false}).kernel(grid_constant_kernels, entry, options);
    return kernel.plan("sm_90", grid(1, 32), Buffer<double>(), arguments...).local_bytes;
  };
  CHECK(stack_of("plain", Record().add("values", values), 0) == 0);
  CHECK(stack_of("by_macro<Table>", raw(values), 0) == 0);
  CHECK(stack_of("pack<Table>", 0, raw(values)) == 0);
}

}  // namespace
}  // namespace kiln::test
