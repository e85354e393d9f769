#include <array>
#include <cstddef>

#include "tests/parameters/fixture.hpp"

namespace host {
struct View {
  Cell* cells;
  int count;
};
enum class Pace { slow, fast };
struct Tag {};
struct Step {
  View view;
  kiln::Buffer<float> rates;
  std::vector<std::array<short, 2>> pairs;
  Pace pace;
  Tag tag;
  std::size_t first;
};
struct Samples {
  std::array<float, 400> values;
};
}  // namespace host
KILN_ADAPT(host::View, cells, count);
KILN_ADAPT(host::Step, view, rates, pairs, pace, tag, first);
KILN_ADAPT(host::Samples, values);

namespace kiln::test {
namespace {

constexpr std::string_view struct_kernels = R"(
  struct Cell { float mass; int kind; };
  struct View { Cell* cells; int count; };
  enum Pace { slow, fast };
  struct Tag {};
  struct Step {
    Step(int) : view(), first() {}
    const View view;
    const float* __restrict__ rates;
    int pairs[2][2];
    Pace pace;
    Tag tag;
    const unsigned first;
  };
  struct Longer { Cell* cells; int count, stride; };
  struct Built { Built(int) {} Cell* cells; int count, stride; };
  struct Shorter { Cell* cells; };
  struct Reversed { int count; Cell* cells; };
  struct Floating { Cell* cells; float count; };
  struct Samples { float values[400]; };
  template <class V> __global__ void last(double* out, V v) { *out = v.cells[v.count - 1].mass; }
  template <class V> __global__ void ignore(double* out, V) { *out = 0; }
  __global__ void step(double* out, const Step& s) {
    *out = s.view.cells[s.first].kind + 10 * s.rates[0] + 100 * s.pairs[1][0] + 1000 * (s.pace == fast);
  }
  __global__ void sample(double* out, const Samples& s, int i) { *out = s.values[i]; }
  __global__ void changed(double* out, View v) { *out = ++v.count; }
  void ranged(kiln::index i, double* out, View v) { *out = v.cells[i].mass * v.count; }
  void generic(kiln::index, const auto& out, const View& v) { out[0] = v.count; })";

TEST_CASE("a struct that the source defines is built from an adapted host struct") {
  with_each_rig(struct_kernels, [](const Rig& rig) {
    const Buffer<Cell> cells = rig.upload(std::vector<Cell>{{1.5F, 2}, {3.5F, 4}});
    const host::View view{cells.data(), 2};
    rig.expect(3.5, "last<View>", view);
    rig.expect(3.5, "last<View>", fold(view));
    rig.expect(1.5, "last<View>", Record().add("cells", cells).add("count", by_ref(std::size_t{1})));
    rig.expect(3, "changed", view);
    rig.expect_over(range(1), 3, "ranged", view);
    const host::Step step{view, rig.upload(std::vector{2.0F}), {{1, 2}, {3, 4}}, host::Pace::fast, {}, 1};
    rig.expect(1324, "step", step);
    rig.expect(1324, "step", fold(step));
    rig.expect(0, "ignore<Tag>", host::Tag{});
  });
}

TEST_CASE("a struct with other members is refused") {
  with_each_rig(struct_kernels, [](const Rig& rig) {
    const host::View view{};
    CHECK_CONTAINS(rig.error("ignore<Longer>", view),
                   "argument 2 is an object of {cells, count}, but parameter 2 of ignore<Longer> has more members");
    CHECK_CONTAINS(rig.error("ignore<Built>", view), "doesn't compile");
    CHECK_CONTAINS(rig.error("ignore<Shorter>", view), "argument 2 .count is missing from parameter 2");
    CHECK_CONTAINS(rig.error("ignore<Reversed>", view), "argument 2 .count comes after .cells, but not in parameter 2");
    CHECK_CONTAINS(rig.error("ignore<Floating>", view), "argument 2 .count is of type int, which parameter 2");
    CHECK_CONTAINS(rig.error("ignore<int>", view), "It needs a struct with those members");
    CHECK_CONTAINS(rig.error("ignore<View>", host::Tag{}), "is an empty object, which parameter 2");
    CHECK_CONTAINS(rig.error("step", host::Step{view, {}, {{1, 2}}, {}, {}, 0}),
                   "argument 2 .pairs is an array of host data, of length 1, which parameter 2 of step does not take");
    const std::string generic = rig.error_over(range(1), "generic", view);
    CHECK_CONTAINS(generic, "can take each argument as const auto&");
    CHECK_LACKS(generic, "KILN_SHARED");
  });
}

TEST_CASE("the pointers and integers in such a struct are checked") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Rig rig(engine, &device, struct_kernels, {});
    CHECK_CONTAINS(rig.error("last<View>", Record().add("cells", device_span<Cell>(nullptr, 2)).add("count", 1)),
                   "argument 2 .cells points to memory that");
    CHECK_CONTAINS(rig.error("last<View>", Record().add("cells", nullptr).add("count", 1L << 40U)),
                   "argument 2 .count is of type long, and its value doesn't fit");
  });
}

TEST_CASE("folds reach the kernel's own structs and enums as constants") {
  // The call is an error unless the optimiser has removed it.
  constexpr std::string_view source = R"(
    struct View { void* cells; int count; };
    enum Pace { slow, fast };
    struct Pair { int low, high; };
    void is_not_folded();
    __global__ void k(double* out, View v, Pace pace, size_t n, Pair pair) {
      if (v.count != 2 || pace != fast || n != 3 || pair.high != 5) is_not_folded();
      *out = 1;
    })";
  with_each_rig(source, [](const Rig& rig) {
    const host::View view{nullptr, 2};
    const std::array pair{4, 5};
    rig.expect(1, "k", fold(view), fold(host::Pace::fast), fold(3), fold(raw(pair)));
    CHECK_CONTAINS(rig.error("k", view, fold(host::Pace::fast), fold(3), fold(raw(pair))), "is_not_folded");
  });
}

TEST_CASE("a struct that the host lays out as the kernel does is read in place") {
  host::Samples samples{};
  samples.values[399] = 8;
  with_each_rig(struct_kernels, [&](const Rig& rig) { rig.expect(8, "sample", samples, 399); });
  if (!has_nvrtc()) return;
  const Kernel sample = Engine({.disk_cache = false}).kernel(struct_kernels, "sample");
  CHECK(sample.plan("sm_90", grid(1, 1), Buffer<double>(), samples, 0).local_bytes == 0);
}

TEST_CASE("kiln::raw passes bytes to any parameter of that size") {
  with_each_rig(struct_kernels, [](const Rig& rig) {
    const Buffer<Cell> cells = rig.upload(std::vector<Cell>{{1.5F, 2}, {3.5F, 4}});
    const host::View view{cells.data(), 2};
    rig.expect(3.5, "last<View>", raw(view));
    rig.expect(3.5, "last<View>", raw(raw(view).bytes));  // Aligned to 1.
    rig.expect(3.5, "last<View>", Record().add("cells", raw(cells.data())).add("count", raw(2)));
    rig.expect_over(range(1), 2, "generic", raw(view));
    host::Samples samples{};
    samples.values[7] = 6;
    rig.expect(6, "sample", raw(samples), 7);
    CHECK_CONTAINS(
        rig.error("ignore<Shorter>", raw(view)),
        "argument 2 is kiln::raw of 16 bytes, which parameter 2 of ignore<Shorter> does not take. The sizes");
  });
}

}  // namespace
}  // namespace kiln::test
