#include "tests/launching/fixtures.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a bound launch keeps its snapshot, its buffers and its kernel") {
  on_each_device([](const Engine&, const Device& device) {
    const auto out = device.zeros<double>(2);
    const Launch step = [&] {
      const Engine brief({.disk_cache = false});
      return brief
          .kernel("void add(kiln::index i, auto out, auto in, const auto& table) { out[i] += in[i] + table.back(); }",
                  "add")
          .bind(device.stream(), range(2), out, device.upload(Doubles{10, 20}), ramp(20'000));
    }();
    device.synchronize();
    const auto in_its_place = device.upload(Doubles{-1, -1});
    step();
    step();
    CHECK(out.download() == Doubles{2 * 20'009, 2 * 20'019});
  });
}

TEST_CASE("bound launches of one kernel each have their own spill") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(3);
    const Kernel total = total_kernel(engine);
    const Launch one = total.bind(device.stream(), range(1), out, ramp(1000), 1.0);
    const Launch two = total.bind(device.stream(), range(Interval{1, 2}), out, ramp(1000, 5), 1.0);
    total(device.stream(), range(Interval{2, 3}), out, ramp(1000, 9), 1.0);
    two();
    one();
    CHECK(out.download() == Doubles{499'500, 504'500, 508'500});
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("set gives one argument of a bound launch a new value") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto first = device.zeros<double>(1);
    const auto second = device.zeros<double>(1);
    Launch step = total_kernel(engine).bind(device.stream(), range(1), first, ramp(1000), 1.0);
    const auto uploaded = engine.stats().uploaded_bytes;
    step.set(3, 2.0)();
    step.set(1, second).set(3, 4.0)();
    CHECK(first.download()[0] == 2 * 499'500);
    CHECK(second.download()[0] == 4 * 499'500);
    CHECK(engine.stats().uploaded_bytes == uploaded);

    for (const double start : {1.0, 2.0, 1.0}) {
      step.set(2, ramp(1000, start))();
      CHECK(second.download()[0] == 4 * (499'500 + 1000 * start));
    }

    CHECK_CONTAINS(error_of([&] { step.set(3, 1.0F); }), "argument 3 differs");
    CHECK_CONTAINS(error_of([&] { step.set(2, ramp(999)); }), "argument 2 differs");
    CHECK_CONTAINS(error_of([&] { step.set(0, 1.0); }), "counted from 1");
    CHECK_CONTAINS(error_of([&] { step.set(4, 1.0); }), "no argument 4");
    device.stream().fill(second, 0.0);
    step();
    CHECK_MESSAGE(second.download()[0] == 4 * 500'500, "a refused value changes nothing");
  });
}

TEST_CASE("set sends no table that stayed the same, folded or not") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    const Doubles large = ramp(131'072);
    const Doubles folded = ramp(40);
    const auto parts = [&](double scale) { return std::tuple{std::cref(large), fold(folded), scale}; };
    Launch step = engine
                      .kernel(
                          "void f(kiln::index, auto out, const auto& t) { out[0] = kiln::get<2>(t) * "
                          "(kiln::get<0>(t)[7] + kiln::get<1>(t)[3]); }",
                          "f")
                      .bind(device.stream(), range(1), out, parts(1));
    const auto uploaded = engine.stats().uploaded_bytes;
    for (const double scale : {2.0, 3.0, 4.0}) {
      step.set(2, parts(scale))();
      CHECK(out.download()[0] == 10 * scale);
    }
    CHECK(engine.stats().uploaded_bytes == uploaded);
  });
}

TEST_CASE("set refuses an argument whose object another argument shares") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    const auto shared = std::make_shared<Doubles>(100, 1.0);
    const auto other = std::make_shared<Doubles>(100, 2.0);
    Launch step = engine.kernel("void f(kiln::index, auto out, const auto&, const auto& b) { out[0] = b[0]; }", "f")
                      .bind(device.stream(), range(1), out, std::pair{shared, shared}, shared);
    CHECK_CONTAINS(error_of([&] { step.set(2, std::pair{other, other}); }), "shares an object with argument 3");
    CHECK_CONTAINS(error_of([&] { step.set(3, other); }), "shares an object with argument 2");
    step();
    CHECK(out.download()[0] == 1);
  });
}

TEST_CASE("set refuses a new folded value, and an empty bound range does nothing") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    total_kernel(engine).bind(device.stream(), range(0), out, ramp(1000), 1.0)();
    CHECK(engine.stats().launches == 0);
    CHECK(engine.stats().uploaded_bytes == 0);
    Launch step = total_kernel(engine).bind(device.stream(), range(1), out, ramp(4), fold(2.0));
    CHECK_CONTAINS(error_of([&] { step.set(3, fold(3.0)); }), "a folded value");
    step.set(3, fold(2.0))();
    CHECK(out.download()[0] == 12);
  });
}

}  // namespace
}  // namespace kiln::test
