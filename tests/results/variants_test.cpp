#include <string>
#include <thread>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace variants {
namespace {

[[nodiscard]] kiln::EngineOptions warning_into(std::vector<std::string>& warnings) {
  return {.log = [&warnings](kiln::LogLevel level, std::string_view text) {
    if (level == kiln::LogLevel::warning) warnings.emplace_back(text);
  }};
}

/// Launches `body_of(thread)` from each of 24 threads, each on its own stream, and returns their results.
[[nodiscard]] std::vector<std::string> from_threads(const Rig& rig, const std::function<std::string(int)>& body_of) {
  std::vector<std::string> results(24);
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (std::string& result : results) {
    threads.emplace_back([&, number = static_cast<int>(threads.size())] {
      try {
        const auto out = rig.device.zeros<int>(1);
        const std::string source = "void f(kiln::index, const auto& x, int* out) { *out = " + body_of(number) + "; }";
        rig.engine.kernel(source, "f")(rig.device.new_stream(), kiln::range(1), std::vector(2000, number), out);
        result = std::to_string(out.download()[0]);
      } catch (const kiln::Error& error) {
        result = error.what();
      }
    });
  }
  threads.clear();
  return results;
}

}  // namespace

TEST_CASE("a second engine on the same cache compiles nothing") {
  const kiln::test::TempDir cache;
  on_each_rig({.cache_dir = cache.path()}, [&](Rig& rig) {
    const std::string body = "put(x.nx, y[4999]);";
    CHECK(rig.run(body, kiln::fold(model::Grid{4, 5, 6}), std::vector(5000, 1.0)) == "4 1");
    CHECK(rig.compiles() == 1);
    rig.engine = kiln::Engine({.cache_dir = cache.path()});
    CHECK(rig.run(body, kiln::fold(model::Grid{4, 5, 6}), std::vector(5000, 2.0)) == "4 2");
    CHECK(rig.compiles() == 0);
    CHECK(rig.engine.stats().disk_hits == 1);
  });
}

TEST_CASE("24 threads ask for distinct kernels, and then for one" * doctest::test_suite("threads")) {
  on_each_rig([](Rig& rig) {
    const auto distinct = from_threads(rig, [](int thread) { return "x[1999] + " + std::to_string(thread); });
    CHECK(rig.compiles() == 24);
    const auto same = from_threads(rig, [](int /*thread*/) { return "x[1999] * 3"; });
    CHECK(rig.compiles() == 25);
    for (std::size_t thread = 0; thread < 24; ++thread) {
      CHECK(distinct[thread] == std::to_string(2 * thread));
      CHECK(same[thread] == std::to_string(3 * thread));
    }
  });
}

TEST_CASE("1,000 lengths of a vector cost at most 8 compiles") {
  on_each_rig([](Rig& rig) {
    for (std::size_t length = 0; length < 1000; ++length) {
      REQUIRE(rig.run("int sum = 0; for (int v : x) sum += v; for (const auto& g : y) sum += g.ny; put(sum);",
                      std::vector(length, 2), std::vector(length, model::Grid{0, 1, 0})) == std::to_string(3 * length));
    }
    CHECK(rig.compiles() <= 8);
  });
}

TEST_CASE("a length that the kernel needs as a constant stays folded, as do all with demote off") {
  on_each_rig([](Rig& rig) {
    for (std::size_t length = 1; length <= 7; ++length) {
      CHECK(rig.run("char copy[kiln::type_of<decltype(x)>::size()]; put(sizeof copy);", std::vector(length, 1)) ==
            std::to_string(length));
    }
    CHECK(rig.compiles() <= 8);
    rig.options.demote = false;
    const std::size_t before = rig.compiles();
    for (std::size_t length = 1; length <= 7; ++length) {
      CHECK(rig.run("put(x.size());", std::vector(length, 1)) == std::to_string(length));
    }
    CHECK(rig.compiles() == before + 7);
  });
}

TEST_CASE("1,000 values of a folded integer give one warning that names it, and bounded compiles") {
  std::vector<std::string> warnings;
  on_each_rig(warning_into(warnings), [&](Rig& rig) {
    rig.options.variant_budget = 6;
    for (int step = 0; step < 1000; ++step) {
      const auto clock = kiln::Record().add("step", kiln::fold(step)).add("order", kiln::fold(3));
      REQUIRE(rig.run("static_assert(kiln::type_of<decltype(x)>::order == 3); put(x.step);", clock) ==
              std::to_string(step));
    }
    CHECK(rig.compiles() <= 7);
    REQUIRE(warnings.size() == 1);
    CHECK_CONTAINS(warnings[0], "argument 1 .step is now a run-time value");
    CHECK_LACKS(warnings[0], ".order");
  });
}

TEST_CASE("past the budget, a kernel that needs its constant keeps compiling") {
  std::vector<std::string> warnings;
  on_each_rig(warning_into(warnings), [&](Rig& rig) {
    rig.options.variant_budget = 3;
    for (int n = 1; n <= 8; ++n) {
      const auto closure = kiln::Record().add("n", kiln::fold(n)).add("step", kiln::fold(-n));
      CHECK(rig.run("constexpr int n = kiln::type_of<decltype(x)>::n; put(n, x.step);", closure) ==
            std::to_string(n) + " " + std::to_string(-n));
    }
    REQUIRE(warnings.size() == 1);
    CHECK_CONTAINS(warnings[0], "argument 1 .n stays folded");
    CHECK_CONTAINS(warnings[0], "argument 1 .step is now a run-time value");
  });
}

TEST_CASE("fold_integers folds each integer until it changes") {
  on_each_rig([](Rig& rig) {
    rig.options.fold_integers = true;
    for (int step = 0; step < 50; ++step) {
      CHECK(rig.run("static_assert(kiln::type_of<decltype(x)>::nx == 4); put(x.halo, y, z[0]);",
                    model::Grid{4, 5, step}, step + 0.5, std::vector{step}) ==
            std::to_string(step) + " " + std::to_string(step) + ".5 " + std::to_string(step));
    }
    CHECK(rig.compiles() == 2);
  });
}

}  // namespace variants
