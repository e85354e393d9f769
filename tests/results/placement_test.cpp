#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace placement {

struct Inner {
  std::vector<std::uint8_t> bytes;
};
struct Outer {
  std::uint8_t tag;
  Inner inner;
};

}  // namespace placement

KILN_ADAPT(placement::Inner, bytes);
KILN_ADAPT(placement::Outer, tag, inner);

namespace placement {
namespace {

constexpr std::array all_spaces{kiln::Space::param, kiln::Space::constant, kiln::Space::global};

/// Checks a nested closure of exactly this size against the host, and returns its plan.
kiln::Plan check_closure_of(const Rig& rig, std::size_t size) {
  CAPTURE(size);
  Outer outer{7, {std::vector<std::uint8_t>(size - 1)}};
  std::uint32_t hash = outer.tag;
  for (std::uint8_t& byte : outer.inner.bytes) {
    byte = static_cast<std::uint8_t>(hash >> 13U);
    hash = hash * 31 + byte + 1;
  }
  const std::string body =
      "unsigned hash = x.tag; for (auto byte : x.inner.bytes) hash = hash * 31 + byte + 1; put(hash);";
  CHECK(rig.run(body, outer) == std::to_string(hash));
  kiln::Plan plan = rig.plan(body, outer);
  CHECK(plan.local_bytes == 0);
  return plan;
}

[[nodiscard]] std::vector<double> counting(std::size_t size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

TEST_CASE("closures around 4 KB run under a limit of 4,096 bytes") {
  on_each_rig({.param_limit = 4096}, [](Rig& rig) {
    for (const std::size_t size : {4096U, 4097U, 4272U, 5832U}) CHECK(check_closure_of(rig, size).param_bytes <= 4096);
  });
}

TEST_CASE("closures around the largest parameter space run, and one too large for constant memory uses global memory") {
  on_each_rig([](Rig& rig) {
    for (const std::size_t size : {32'764U, 32'765U}) CHECK(check_closure_of(rig, size).param_bytes <= 32'764);
    CHECK(space_of(check_closure_of(rig, 80'112), "argument 1 .inner.bytes") == "global");
  });
}

TEST_CASE("scalars spill too when there are more than the limit holds") {
  on_each_rig({.param_limit = 256}, [](Rig& rig) {
    kiln::Record many;
    for (int i = 1; i <= 100; ++i) many.add("m" + std::to_string(i), static_cast<double>(i));
    const std::string body = "double sum = 0; kiln::for_each(x, [&](double v) { sum += v; }); put(sum, x.m1, x.m100);";
    CHECK(rig.seen(body, many) == "5050 1 100");
    CHECK(rig.plan(body, many).param_bytes <= 256);
  });
  CHECK_CONTAINS(error_of([] { return kiln::Engine({.param_limit = 8}); }), "param_limit of 8 is too small");
}

TEST_CASE("the largest parts leave parameter space first, for constant memory while it has room") {
  on_each_rig([](Rig& rig) {
    const auto closure = kiln::Record()
                             .add("dt", 0.5)
                             .add("small", counting(4))
                             .add("large", counting(6000))
                             .add("middle", counting(5000));
    const std::string body = "put(x.dt, x.small[3], x.large[y], x.middle[y]);";
    CHECK(rig.seen(body, closure, 4999) == "0.5 3 4999 4999");
    const kiln::Plan plan = rig.plan(body, closure, 4999);
    CHECK(space_of(plan, "argument 1 .dt") == "param");
    CHECK(space_of(plan, "argument 1 .small") == "param");
    CHECK(space_of(plan, "argument 1 .large") == "constant");
    CHECK(space_of(plan, "argument 1 .middle") == "global");
  });
}

TEST_CASE("the same text compiles at every placement, with folds and optionals in constant expressions") {
  on_each_rig([](Rig& rig) {
    const std::string body = R"(
      static_assert(kiln::type_of<decltype(x.part.grid)>::nx == 4);
      if constexpr (kiln::type_of<decltype(x.part.some)>::has_value()) put(*x.part.some);
      if constexpr (kiln::type_of<decltype(x.part.none)>::has_value()) put(*x.part.none);
      kiln::if_present(x.part.some, put);
      kiln::if_present(x.part.none, put);
      put(x.part.table[y], x.part.either(), x.dt);)";
    const auto part = kiln::Record()
                          .add("grid", kiln::fold(model::Grid{4, 5, 6}))
                          .add("some", std::optional(2.5))
                          .add("none", std::optional<double>())
                          .add("table", counting(1000))
                          .methods(R"(double either() const {
                            if constexpr (kiln::type_of<decltype(none)>::has_value()) return *none;
                            else return *some * grid.nx;
                          })");
    for (const kiln::Space space : all_spaces) {
      const auto closure = kiln::Record().add("dt", 0.5F).add("part", kiln::place(space, part));
      CHECK(rig.seen(body, closure, 999) == "2.5 2.5 999 10 0.5");
      const kiln::Plan plan = rig.plan(body, closure, 999);
      CHECK(space_of(plan, "argument 1 .part.table") == to_string(space));
      CHECK(space_of(plan, "argument 1 .dt") == "param");
      CHECK(plan.local_bytes == 0);
    }
    CHECK(rig.seen(body, kiln::Record().add("dt", 0.5F).add("part", part), 999) == "2.5 2.5 999 10 0.5");
  });
}

TEST_CASE("a light kernel never uses constant memory, and a heavy one uses it first") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x[99], y[999]);";
    for (const auto& [weight, spaces] :
         {std::pair(kiln::Weight::light, "param global"), std::pair(kiln::Weight::heavy, "constant constant")}) {
      rig.options.weight = weight;
      CHECK(rig.run(body, counting(100), counting(1000)) == "99 999");
      const kiln::Plan plan = rig.plan(body, counting(100), counting(1000));
      CHECK(space_of(plan, "argument 1") + " " + space_of(plan, "argument 2") == spaces);
    }
  });
}

TEST_CASE("by_ref leaves only a pointer in parameter space") {
  on_each_rig([](Rig& rig) {
    const model::Point point{'a', 1.5, 2};
    const std::vector<double> table = counting(100);
    CHECK(rig.seen("put(x.weight, y[99]);", kiln::by_ref(point), kiln::by_ref(table)) == "1.5 99");
    const kiln::Plan plan = rig.plan("put(x.weight, y[99]);", kiln::by_ref(point), kiln::by_ref(table));
    CHECK(plan.param_bytes == rig.plan("").param_bytes);
    CHECK(plan.global_bytes >= 811);
  });
}

TEST_CASE("a placement that can't fit lists the largest members with their bytes") {
  on_each_rig([](Rig& rig) {
    const auto closure = kiln::Record().add("a", counting(2000)).add("b", counting(7000));
    for (const kiln::Space space : {kiln::Space::param, kiln::Space::constant}) {
      const std::string error = rig.refusal("", kiln::place(space, closure));
      CHECK_CONTAINS(error, "argument 1 .b: 56,000 bytes\n  argument 1 .a: 16,000 bytes");
    }
    const std::vector<std::vector<int>> ragged{{1}, {2, 3}};
    CHECK_CONTAINS(rig.refusal("", kiln::place(kiln::Space::constant, ragged)),
                   "argument 1 can't be placed in constant");
  });
}

TEST_CASE("placement allows for the kernel's own __constant__ and __device__ variables") {
  on_each_rig([](Rig& rig) {
    rig.prologue = "__constant__ double own[5000] = {1, 2};";
    CHECK(rig.seen("put(own[y], x[y + 4000]);", counting(5000), 1) == "2 4001");
    rig.prologue = "__device__ int calls = 0;";
    CHECK(rig.seen("put(++calls, x[y]);", counting(5000), 1) == "1 1");
    CHECK(rig.run("put(++calls, x[y]);", std::vector(5000, 3.0), 1) == "2 3");
  });
}

TEST_CASE("a captured array read at a run-time index needs no stack frame") {
  if (!kiln::test::has_nvrtc()) return;
  const kiln::Kernel kernel = kiln::Engine().kernel(R"(
    __noinline__ float at(const auto& closure, int position) { return closure.table[position] * closure.scale; }
    void read(kiln::index i, const auto& closure, const auto& out, int position) { out[i] = at(closure, position); })",
                                                    "read");
  const auto closure = kiln::Record().add("table", std::array<float, 256>{}).add("scale", 2.0F);
  CHECK(kernel.plan("sm_90", kiln::range(8), closure, kiln::Buffer<float>(), 3).local_bytes == 0);
  for (const kiln::Space space : all_spaces) {
    CHECK(kernel.plan("sm_90", kiln::range(8), kiln::place(space, closure), kiln::Buffer<float>(), 3).local_bytes == 0);
  }
}

TEST_CASE("taking a large part by value gets advice, and a small one is allowed") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen("auto copy = x; put(copy.weight);", model::Point{'a', 1.5, 2}) == "1.5");
    const auto closure = kiln::Record().add("dt", 0.5).add("table", counting(1000));
    const kiln::Kernel by_value = rig.engine.kernel("void f(kiln::index, auto closure) {}", "f");
    for (const std::string& error : {
             error_of([&] { by_value(rig.device.stream(), kiln::range(1), closure); }),
             error_of(
                 [&] { return by_value.plan(kiln::test::has_nvrtc() ? "sm_90" : "cpu", kiln::range(1), closure); }),
             rig.refusal("auto table = x.table; put(table[1]);", closure),
             error_of([&] { return rig.plan("auto table = x.table; put(table[1]);", closure); }),
         }) {
      CHECK_CONTAINS(error, "Take it by reference");
      CHECK_LACKS(error, "__kiln");
      CHECK_LACKS(error, "kiln-generated");
      CHECK_LACKS(error, "(aka");
    }
  });
}

TEST_CASE("a spilled closure is sent only when it changes, and a launch sees the values of its call") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel(
        "void f(kiln::index, const auto& table, const auto& out, int i) { out[i] = table[4321]; }", "f");
    for (const std::size_t size : {5000U, 50'000U}) {
      std::vector<double> table = counting(size);
      const auto out = rig.device.zeros<double>(4);
      kernel(rig.device.stream(), kiln::range(1), table, out, 0);
      const auto sent = rig.engine.stats().uploaded_bytes;
      kernel(rig.device.stream(), kiln::range(1), table, out, 1);
      CHECK(rig.engine.stats().uploaded_bytes == sent);
      for (const int i : {2, 3}) {
        table[4321] = i;
        kernel(rig.device.stream(), kiln::range(1), table, out, i);
      }
      table[4321] = -1;
      CHECK(out.download() == std::vector<double>{4321, 4321, 2, 3});
    }
  });
}

}  // namespace placement
