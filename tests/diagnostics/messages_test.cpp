#include <sstream>
#include <utility>
#include <vector>

#include "tests/diagnostics/fixtures.hpp"

namespace kiln::test {
namespace {

/// An engine that keeps its warnings.
struct Listener {
  explicit Listener(const std::filesystem::path& cache = {})
      : engine({.cache_dir = cache, .disk_cache = !cache.empty(), .log = [this](LogLevel level, std::string_view text) {
                  if (level == LogLevel::warning) warnings += std::string(text) + '\n';
                }}) {}

  [[nodiscard]] std::string take() { return std::exchange(warnings, ""); }

  std::string warnings;
  Engine engine;
};

void with_each_compiler(const std::invocable<std::string_view> auto& body) {
  if (has_cpu()) {
    SUBCASE("cpu") { body("cpu"); }
  }
  if (has_nvrtc()) {
    SUBCASE("sm_90") { body("sm_90"); }
  }
}

[[nodiscard]] std::string place(std::string_view target, const std::string& file, int line) {
  return file + (target == "cpu" ? ":" : "(") + std::to_string(line) + (target == "cpu" ? ":" : ")");
}

TEST_CASE("a warning is logged once at the user's line, and on a cache hit only if it means a wrong result") {
  constexpr std::string_view source = R"(double wet(kiln::index i, const auto& depth, int cells) {
    i == cells;
    if (depth[i] > 0) return depth[i]; }
    int unset() { int x; return x; }
    int* gone() { int x = 0; return &x; }
    int share(int x) { return x / 0; })";
  with_each_compiler([&](std::string_view target) {
    const TempDir cache;
    const auto plan = [&](const Listener& listener, auto depth) {
      return listener.engine.kernel(source, "wet").plan(target, range(8), sum<double>, depth, 8);
    };
    Listener first(cache.path());
    const Plan compiled = plan(first, Buffer<double>());
    const std::string logged = first.take();
    for (int line = 2; line <= 6; ++line) CHECK_CONTAINS(logged, place(target, "source", line));
    CHECK_LACKS(logged, "__kiln_");
    CHECK_LACKS(logged, "kiln-");
    (void)plan(first, Buffer<float>());
    CHECK(first.take() == "");

    Listener second(cache.path());
    const Plan found = plan(second, Buffer<double>());
    CHECK(second.engine.stats().compiles == 0);
    for (int line = 3; line <= 6; ++line) CHECK_CONTAINS(second.warnings, place(target, "source", line));
    CHECK_LACKS(second.warnings, place(target, "source", 2));
    CHECK(found.compiler_output == compiled.compiler_output);
    CHECK_CONTAINS((std::ostringstream() << found).str(), place(target, "source", 2));
  });
}

TEST_CASE("a lambda's warning names the line of the host that finds it in the cache") {
  with_each_compiler([](std::string_view target) {
    const TempDir cache;
    const Buffer<int> x;
    Listener first(cache.path());
    const auto one = KILN_LAMBDA((x), (kiln::index i) { x[i] = x[i] / 0; });
    const int line = __LINE__;
    (void)Launcher(first.engine).kernel(one).plan(target, range(1), one);
    CHECK_CONTAINS(first.warnings, place(target, __FILE__, line - 1));

    Listener second(cache.path());
    const auto moved = KILN_LAMBDA((x), (kiln::index i) { x[i] = x[i] / 0; });
    const int later_line = __LINE__;
    (void)Launcher(second.engine).kernel(moved).plan(target, range(1), moved);
    CHECK(second.engine.stats().compiles == 0);
    CHECK_CONTAINS(second.warnings, place(target, __FILE__, later_line - 1));
  });
}

TEST_CASE("remarks are in the plan, and aren't warnings") {
  if (!has_cpu()) return;
  Listener listener;
  const Kernel kernel = listener.engine.kernel("void k(kiln::index i, float* x) { x[i] *= 2; }", "k",
                                               {.options = {"-Rpass=loop-vectorize"}});
  CHECK_CONTAINS(kernel.plan("cpu", range(64), Buffer<float>()).compiler_output, "remark: vectorized loop");
  CHECK(listener.warnings == "");
}

TEST_CASE("no line of an error is dropped for its wording") {
  const std::vector<std::string> texts{"1 error generated.",
                                       "2 errors detected in the compilation of it",
                                       "8 bytes stack frame, 0 bytes spill loads",
                                       "Unresolved extern function 'f'",
                                       "note: in instantiation of __kiln_call",
                                       "ptxas info    : no"};
  std::string source = "void f(kiln::index) {}\n";
  for (const std::string& text : texts) source += "static_assert(sizeof(int) == 3,\n\"" + text + "\");\n";
  with_each_compiler([&](std::string_view target) {
    const std::string error = error_of([&] { return Listener().engine.kernel(source, "f").plan(target, range(1)); });
    for (const std::string& text : texts) CHECK_CONTAINS(error, text.substr(0, text.find('\'')));
  });
}

TEST_CASE("a floating argument for an integer parameter draws a warning, and no other does") {
  constexpr std::string_view source = R"(
    void plain(kiln::index, int steps, double dt = 1) {}
    auto generic(kiln::index, const auto& x, const long& steps) { return x + steps; }
    constexpr auto object = [](kiln::index, double, int) {};
    using real = decltype(1.0F);
    void fine(kiln::index, real, kiln::Complex<double>, auto... rest) { ((void)(rest * 2), ...); }
    void each(kiln::index, int) {}
    void each(kiln::index, real) {}
    void each(kiln::index, double) {}
    void either(kiln::index, int) {}
    template <class T> auto either(kiln::index, T x) { return x / 2; }
    template <class T = int> auto defaulted(kiln::index, T x) { return x / 2; })";
  with_each_compiler([&](std::string_view target) {
    Listener listener;
    const auto warnings_of = [&](std::string_view entry, const auto&... arguments) {
      const KernelOptions strict{.options = {"-Werror"}};
      (void)listener.engine.kernel(source, entry, target == "cpu" ? strict : KernelOptions())
          .plan(target, range(1), arguments...);
      return listener.take();
    };
    CHECK_CONTAINS(warnings_of("plain", 0.5, 100),
                   "source:2: warning: argument 1 is of type double, which parameter 2 of plain (int steps) narrows");
    CHECK_CONTAINS(warnings_of("generic", 0.5, fold(2.0F)),
                   "argument 2 is of type float, which parameter 3 of generic");
    CHECK_CONTAINS(warnings_of("object", 0.5, 0.5), "argument 2 is of type double, which parameter 3 of object");
    CHECK(warnings_of("fine", 0.5, 0.5, 0.5, 0.5) == "");
    CHECK(warnings_of("each", 0.5) == "");
    CHECK(warnings_of("either", 0.5) == "");
    CHECK(warnings_of("defaulted", 0.5) == "");
  });
}

TEST_CASE("a format for another integer of the same size is no wrong result") {
  with_each_compiler([&](std::string_view target) {
    Listener listener;
    const auto warnings_of = [&](const std::string& format) {
      (void)listener.engine.kernel("void f(kiln::index i) { printf(\"" + format + "\", i); }", "f")
          .plan(target, range(1));
      return listener.take();
    };
    CHECK_LACKS(warnings_of("%lld"), "wrong result");
    CHECK_CONTAINS(warnings_of("%f"), "wrong result");
  });
}

TEST_CASE("a wrong number of indices or arguments is one sentence") {
  constexpr std::string_view source = R"(void plain(kiln::index, float*, int) {}
    void generic(kiln::index, kiln::index, const auto&) {}
    void twice(kiln::index) {}
    void twice(kiln::index, kiln::index, int) {})";
  with_each_compiler([&](std::string_view target) {
    const Listener listener;
    const Buffer<float> x;
    const auto sentence = [&](const Kernel& kernel, const Range& over, const auto&... arguments) {
      const std::string error = error_of([&] { return kernel.plan(target, over, arguments...); });
      return error.substr(error.find('\n') + 1);
    };
    const auto kernel = [&](std::string_view entry) { return listener.engine.kernel(source, entry); };
    CHECK(sentence(kernel("plain"), range(1), x, 1, 0.5) ==
          "source:1: error: the launch calls plain with 1 kiln::index value and then 3 arguments, but plain has fewer "
          "parameters");
    CHECK(sentence(kernel("plain"), grid(1, 1), x, 1) ==
          "source:1: error: the launch gives 2 arguments, but plain has more parameters");
    CHECK(
        sentence(kernel("generic"), range(1), sum<int>, x) ==
        "source:2: error: the launch calls generic with 1 kiln::index value and then 1 argument, but generic has more "
        "parameters");
    CHECK(sentence(kernel("twice"), grid(1, 1), 1, 2) ==
          "source:3: error: the launch gives 2 arguments, but twice has another number of parameters");
    const auto lambda = KILN_LAMBDA((x), (kiln::index i) { x[i] = 1; });
    const int line = __LINE__;
    CHECK(sentence(Launcher(listener.engine).kernel(lambda), range(2, 2), lambda) ==
          __FILE__ ":" + std::to_string(line - 1) +
              ": error: the launch calls the lambda with 2 kiln::index values, but it has fewer parameters");
  });
}

TEST_CASE("an option that the CPU back end can't honour is refused by name") {
  if (!has_cpu()) return;
  const auto error_with = [](const std::vector<std::string>& options) {
    return error_of([&] {
      return Listener()
          .engine.kernel("void k(kiln::index, int) {}", "k", {.options = options})
          .plan("cpu", range(1), 0.5);
    });
  };
  CHECK_CONTAINS(error_with({"--std=c++17"}), "the option \"--std=c++17\" can't be honoured");
  CHECK(error_with({"-Wall", "-Wextra", "-Werror"}) == no_fault);
  const std::string strict = error_with({"-Werror", "-Wreserved-identifier"});
  CHECK_CONTAINS(strict, "the option \"-Wreserved-identifier\" can't be honoured");
  CHECK_LACKS(strict, "__kiln_");
}

}  // namespace
}  // namespace kiln::test
