#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "tests/compose/fixture.hpp"

namespace once {

struct Line {
  double slope;
  double offset;

  KILN_METHODS(
      // Commas, and braces in text, are no trouble: "}".
      [[nodiscard]] double at(double x, int times) const { return times * (slope * x + offset); }
      [[nodiscard]] static constexpr int count() { return sizeof "a  b"; })
};

template <class T>
struct Scaled {
  T factor;
  Line line;

  KILN_METHODS([[nodiscard]] auto operator()(double x) const { return factor * line.at(x, 2); })
};

[[nodiscard]] inline int host_only() { return 1; }

// clang-format off
constexpr int line_of_broken = __LINE__;
struct Broken {
  KILN_METHODS(
    [[nodiscard]] static int fine() { return 0; }  /* A comment
                                                      of two lines. */

    [[nodiscard]] static int get() {
      return host_only();
    }
  )
};
// clang-format on

}  // namespace once

KILN_ADAPT(once::Line, slope, offset);
KILN_ADAPT(once::Broken);

template <class T>
struct kiln::adapt<once::Scaled<T>> {
  static void fields(const once::Scaled<T>& scaled, auto& out) {
    out("factor", fold(scaled.factor));
    out("line", scaled.line);
  }
};

namespace kiln::test {
namespace {

/// Checks that the error names this file and line. Without the file kiln can't recover line numbers, so they are
/// skipped.
void check_names_line(const std::string& error, std::string_view target, int line) {
  CHECK_CONTAINS(error, __FILE__);
  if (!std::filesystem::exists(__FILE__)) return (void)std::puts("skipped, line numbers: there is no " __FILE__);
  CHECK_CONTAINS(error, __FILE__ + std::string(target == "cpu" ? ":" : "(") + std::to_string(line));
}

TEST_CASE("methods written once give the same on the host and in a kernel") {
  on_each_device([](const Engine& engine, const Device& device) {
    const once::Scaled<int> scaled{3, {0.5, 1}};
    const Buffer<double> out = device.zeros<double>(5);
    engine.kernel("void f(kiln::index i, const auto& s, auto out) { out[i] = s(i) + s.line.count(); }", "f")(
        device.stream(), range(5), scaled, out);
    CHECK(scaled(4) == 18);
    CHECK(out.download()[4] == scaled(4) + once::Line::count());
  });
}

TEST_CASE("an error in methods names the host file's line") {
  for_each_target([](const Engine& engine, std::string_view target) {
    const Kernel kernel = engine.kernel("void f(kiln::index, const auto& b) { b.get(); }", "f");
    check_names_line(error_of([&] { return kernel.plan(target, range(1), once::Broken{}); }), target,
                     once::line_of_broken + 7);
  });
}

TEST_CASE("a lambda in a loop compiles once and sees its captures' values") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Launcher launch(engine);
    const Buffer<double> y = device.zeros<double>(6);
    const std::vector<double> table{1, 2, 3};
    const once::Line line{2, 0};
    const auto width = fold(3);
    for (int step = 1; step <= 100; ++step) {
      launch(device.stream(), range(3, 2), KILN_LAMBDA((y, table, line, step, width), (kiln::index i, kiln::index j) {
               static_assert(width == 3);
               y[j * width + i] += line.at(table[i], step);
             }));
    }
    CHECK(y.download()[5] == 6 * 5050);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("a lambda can be an argument, have no captures, and be bound") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Buffer<int> out = device.zeros<int>(4);
    const Kernel map = engine.kernel("void map(kiln::index i, const auto& f, auto out) { out[i] = f(i, 2); }", "map");
    map(device.stream(), range(4), KILN_LAMBDA((), (auto x, int y)->int { return x * y; }), out);
    int addend = 1;
    const auto add = KILN_LAMBDA((out, addend), (kiln::index i) { out[i] += addend; });
    addend = 10;
    Launch step = Launcher(engine).kernel(add).bind(device.stream(), range(4), add);
    step();
    CHECK(out.download() == std::vector{10, 12, 14, 16});
  });
}

TEST_CASE("several threads can use one launcher" * doctest::test_suite("threads")) {
  on_each_device([](const Engine& engine, const Device& device) {
    const Launcher launch(engine);
    const Buffer<int> sum = device.zeros<int>(1);
    const auto work = [&] {
      const Stream stream = device.new_stream();
      launch(stream, range(3), KILN_LAMBDA((sum), (kiln::index) { kiln::atomic_add(&sum[0], 1); }));
      launch(stream, range(3), KILN_LAMBDA((sum), (kiln::index) { kiln::atomic_add(&sum[0], 100); }));
      stream.synchronize();
    };
    {
      const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
    }
    CHECK(sum.download()[0] == 909);
    CHECK(engine.stats().compiles == 2);
  });
}

TEST_CASE("an error in a lambda names the host file's line") {
  for_each_target([](const Engine& engine, std::string_view target) {
    const Buffer<int> out;
    const int line = __LINE__;
    const auto lambda = KILN_LAMBDA((out), (kiln::index i) {
      out[i] = 1;  // What follows isn't captured.
      out[i] += line;
    });
    const Launcher launch(engine);
    check_names_line(error_of([&] { return launch.kernel(lambda).plan(target, range(1), lambda); }), target, line + 3);
    const auto unnamed = KILN_LAMBDA((out.size()), (kiln::index){});
    CHECK_CONTAINS(error_of([&] { return launch.kernel(unnamed).plan(target, range(1), unnamed); }), "\"out.size()\"");
  });
}

TEST_CASE("a lambda's file and line aren't part of the cache key") {
  if (!has_cpu()) return;
  const TempDir cache;
  const Buffer<int> out;
  const auto compiles = [&](const auto& lambda) {
    const Engine engine({.cache_dir = cache.path()});
    (void)Launcher(engine).kernel(lambda).plan("cpu", range(1), lambda);
    return engine.stats().compiles;
  };
  CHECK(compiles(KILN_LAMBDA((out), (kiln::index i) { out[i] = 1; })) == 1);
  CHECK(compiles(KILN_LAMBDA((out), (kiln::index i) { out[i] = 2; })) == 1);
#line 900 "moved/elsewhere.cpp"
  CHECK(compiles(KILN_LAMBDA((out), (kiln::index i) { out[i] = 1; })) == 0);
}

}  // namespace
}  // namespace kiln::test
