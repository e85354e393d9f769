#include "tests/private/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view local_source = R"(
  struct Three { int a, b, c; };

  // Takes 64 bytes, split differently in neighbouring iterations.
  __noinline__ bool mixed(long seed) {
    auto wide = kiln::local<double>(seed % 4);
    auto odd = kiln::local<Three>(2);
    auto narrow = kiln::local<char>(40 - 8 * (seed % 4));
    mark(wide, seed), mark(narrow, seed + 1);
    odd.fill({int(seed), 2, 3});
    return marked(wide, seed) && marked(narrow, seed + 1) && odd[0].a == seed && odd[1].c == 3;
  }
  int nested(kiln::index i, const auto& work) {
    const auto outer = kiln::local<int>(2);
    mark(outer, i), mark(work, i + 5);
    return mixed(i) && mixed(i + 1) && marked(outer, i) && marked(work, i + 5);
  }

  __noinline__ int no_arguments() {
    auto held = kiln::local<int>(4);
    mark(held, 1);
    return marked(held, 1);
  }
  __noinline__ void ends_in_pointer(int n, int* out) { *out = no_arguments() + kiln::local<int>(n).size(); }
  void bare() { kiln::check(no_arguments(), "intact"); }
  void pointer_last(int n, int* out) { ends_in_pointer(n, out); }
  void number_last(int* out, int n) { ends_in_pointer(n, out); }

  __noinline__ auto escaped() {
    auto first = kiln::local<int>(2);
    return kiln::local<int>(2);
  }
  int escapes(kiln::index i) {
    const auto kept = escaped();
    mark(kept, i + 9);
    return no_arguments() && marked(kept, i + 9);
  }

  void greedy(kiln::index i, auto done, long n) {
    auto all = kiln::local<float>(i == 3 ? n : 1);
    mark(all, i);
    done[i] = marked(all, i);
  }
  void innocent(kiln::index i, auto done) { done[i] = 1; })";

TEST_CASE("local arrays nest, use all of the arena, and are given back") {
  with_kernel(
      local_source, "nested",
      [](const Kernel& nested) { return nested.plan("sm_90", range(1).arena(72), scratch<int>(5)); },
      [](const Kernel& nested, const Device& device) {
        for (const Range& span : {range(7), range(400'001), range(100).private_budget(1000)})
          CHECK(nested.reduce(device.stream(), span.arena(72), sum<int>, scratch<int>(5)) == span.size());
        CHECK_CONTAINS(
            error_of([&] { return nested.reduce(device.stream(), range(7).arena(71), sum<int>, scratch<int>(5)); }),
            "needs 72 bytes of the arena, which has 71");
      });
}

TEST_CASE("the arena doesn't disturb the arguments, whichever type comes last") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<int>(2);
    const Range one = grid(1, 1).arena(32);
    marking_kernel(engine, local_source, "bare")(device.stream(), grid(5000, 33).arena(16));
    marking_kernel(engine, local_source, "pointer_last")(device.stream(), one, 3, out.data());
    marking_kernel(engine, local_source, "number_last")(device.stream(), one, out.data() + 1, 4);
    CHECK(out.download() == std::vector{4, 5});
    CHECK(marking_kernel(engine, local_source, "escapes").reduce(device.stream(), range(500).arena(32), sum<int>) ==
          500);
  });
}

TEST_CASE("an overrun of the arena is an error that harms no other iteration") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel greedy = marking_kernel(engine, local_source, "greedy");
    const auto done = device.zeros<int>(64);
    const auto failure = [&](const Range& span, long count) {
      greedy(device.stream(), span, done, count);
      return error_of([&] { return done.download(); });
    };
    CHECK_CONTAINS(failure(range(64).arena(1000), 500),
                   "needs 2,000 bytes of the arena, which has 1,000. Launch with range.arena(2000)");
    CHECK(count_of(done, 1) == 63);
    CHECK_CONTAINS(failure(range(64).arena(1000), -1), "negative");
    CHECK_CONTAINS(failure(range(1), 1), "needs 4 bytes of the arena, which has 0");
    CHECK_CONTAINS(error_of([] { return range(1).arena(~std::size_t{0}); }), "18,446,744,073,709,551,615 bytes");
  });
}

TEST_CASE("a kernel that uses no arena pays nothing for another function that does") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  const auto cost = [](const Kernel& kernel) {
    const Plan plan = kernel.plan("sm_90", range(1), DeviceSpan<int>());
    return std::vector{plan.registers, plan.param_bytes, plan.shared_bytes, plan.local_bytes};
  };
  CHECK(cost(marking_kernel(engine, local_source, "innocent")) ==
        cost(engine.kernel("void innocent(kiln::index i, auto done) { done[i] = 1; }", "innocent")));
}

}  // namespace
}  // namespace kiln::test
