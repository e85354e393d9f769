// Tests the reason that the log gives for each compile.

#include <chrono>
#include <variant>

#include "tests/diagnostics/fixtures.hpp"

namespace kiln::test {
namespace {

template <int Version>
struct Ruled {
  int value = 0;
};

}  // namespace
}  // namespace kiln::test

template <int Version>
struct kiln::adapt<kiln::test::Ruled<Version>> {
  static constexpr std::string_view methods = Version == 1 ? "int one() const { return 1; }" : "";
  static constexpr std::string_view preamble = Version == 2 ? "constexpr int two = 2;" : "";
  static constexpr std::string_view name = Version == 3 ? "Three" : "Ruled";
  static void fields(const kiln::test::Ruled<Version>& ruled, auto& out) {
    out(Version == 4 ? "other" : "value", ruled.value);
  }
};

namespace kiln::test {
namespace {

constexpr std::string_view any_source = "int step(const auto&...) { return 1; }";

/// An engine that compiles through `plan`, and keeps the reason that it logs for each compile.
class Explained {
 public:
  explicit Explained(EngineOptions options) : engine_(logging(std::move(options))) {}

  [[nodiscard]] const Engine& engine() const { return engine_; }
  /// Returns the logged reason without its heading, if it has one.
  std::string why(const Kernel& kernel, const Range& range, const auto&... args) {
    reason_ = "(no compile)";
    (void)kernel.plan(has_cpu() ? "cpu" : "sm_90", range, args...);
    constexpr std::string_view heading = "It differs from the nearest entry:\n  ";
    return reason_.starts_with(heading) ? reason_.substr(heading.size()) : reason_;
  }
  std::string why_for(const auto&... args) { return why(engine_.kernel(any_source, "step"), range(1), args...); }

 private:
  [[nodiscard]] EngineOptions logging(EngineOptions options) {
    options.log = [this](LogLevel /*level*/, std::string_view message) {
      if (message.starts_with("kernel \"step\" needs a compile for ")) reason_ = message.substr(message.find(". ") + 2);
    };
    return options;
  }

  std::string reason_;
  Engine engine_;
};

[[nodiscard]] bool has_compiler() { return has_cpu() || has_nvrtc(); }

TEST_CASE("a compile is compared with the variant before it, with or without a disk cache") {
  if (!has_compiler()) return;
  const TempDir folder;
  EngineOptions options{.cache_dir = folder.path()};
  SUBCASE("a cache") {}
  SUBCASE("a cache that can't be written") { options.cache_dir = folder.write("a file", "") / "cache"; }
  SUBCASE("no cache") { options.disk_cache = false; }
  Explained log(options);
  CHECK_CONTAINS(log.why_for(fold(1)), options.disk_cache ? "no entry of a kernel with this name"
                                                          : "no variant of it yet, and disk_cache is off");
  for (int value = 2; value <= 5; ++value) {
    CHECK(log.why_for(fold(value)) ==
          "argument 1 is " + std::to_string(value) + " here, and " + std::to_string(value - 1) + " there");
  }
  CHECK(log.why_for(fold(1)) == "(no compile)");
}

TEST_CASE("a later run is compared with the cache entry that was used last") {
  if (!has_compiler()) return;
  const TempDir cache;
  const auto run = [&](int value) {
    // Two runs can be too close for file times to tell apart, so make the existing files older.
    for (const auto& file : std::filesystem::recursive_directory_iterator(cache.path()))
      std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
    return Explained({.cache_dir = cache.path()}).why_for(fold(value));
  };
  run(1);
  for (int value = 2; value <= 5; ++value) CHECK_CONTAINS(run(value), "and " + std::to_string(value - 1) + " there");
  CHECK(run(2) == "(no compile)");
  CHECK(run(6) == "argument 1 is 6 here, and 2 there");
}

TEST_CASE("each kind of change in a member has its reason") {
  if (!has_compiler()) return;
  const auto why = [](const auto& before, const auto& after) {
    Explained log({.disk_cache = false});
    log.why_for(before);
    return log.why_for(after);
  };
  using Ints = std::vector<int>;
  using Either = std::variant<int, float>;
  CHECK(why(Ints(2), Ints(3)) == "the length of argument 1 is 3 here, and 2 there");
  CHECK(why(Ints(2), dynamic(Ints(2))) == "the length of argument 1 is a run-time value here, and 2 there");
  CHECK(why(std::optional<int>(), std::optional(1)) ==
        "argument 1 is an optional with a value here, and an empty optional there");
  CHECK(why(Either(1), Either(1.0F)) == "argument 1 is of type float here, and of type int there");
  CHECK(why(1, place(Space::global, 1)) == "the space asked for argument 1 is global here, and any there");
  CHECK(why(scratch<int>(2), scratch<int>(2).zeroed()) ==
        "argument 1 is zeroed scratch of rank 1 here, and scratch of rank 1 there");
  CHECK(why(Ruled<0>(), Ruled<1>()) == "argument 1 has other methods");
  CHECK(why(Ruled<0>(), Ruled<2>()) == "argument 1 has another preamble");
  CHECK(why(Ruled<0>(), Ruled<3>()) == R"(the name of the type of argument 1 is "Three" here, and "Ruled" there)");
  CHECK(why(Ruled<0>(), Ruled<4>()) == "argument 1 is an object of {other} here, and an object of {value} there");
}

TEST_CASE("each kind of change in a launch or an option has its reason") {
  if (!has_compiler()) return;
  const TempDir cache;
  Explained log({.cache_dir = cache.path(), .debug = false});
  const auto kernel = [&](const KernelOptions& options) { return log.engine().kernel(any_source, "step", options); };
  log.why_for();
  CHECK(log.why(kernel({}), range(1, 1)) == "the range is of rank 2 here, and of rank 1 there");
  CHECK(log.why(kernel({}), range(1).arena(8)) == "an arena is set here, and not set there");
  CHECK(log.why(kernel({}), range(1), sum<double>) == "the reduction is sum<double> here, and not set there");
  CHECK(log.why(kernel({}), range(1), kiln::max<int>) == "the reduction is max<int> here, and sum<double> there");
  CHECK(log.why(kernel({.fma = false}), range(1)) == "fma is off here, and on there");
  CHECK(log.why(kernel({.weight = Weight::light}), range(1)) == "weight is light here, and automatic there");
  log.why(kernel({.defines = {"A", "B"}}), range(1));
  CHECK_CONTAINS(log.why(kernel({.defines = {"B", "A"}}), range(1)), "in another order");
  CHECK(Explained({.cache_dir = cache.path(), .debug = true}).why_for() == "debugging is on here, and off there");
}

TEST_CASE("a header that is edited, added or removed while the program runs is named") {
  if (!has_compiler()) return;
  const TempDir tree;
  Explained log({.disk_cache = false});
  const auto why = [&] {
    return log.why(
        log.engine().kernel("#if __has_include(<a.hpp>)\n#include <a.hpp>\n#endif\nvoid step(kiln::index) {}", "step",
                            {.include_dirs = {tree.path()}}),
        range(1));
  };
  const std::string header = "the header \"" + tree.write("a.hpp", "// one\n").string() + '"';
  why();
  tree.write("a.hpp", "// two\n");
  CHECK(why() == header + " has other text, or includes other files");
  std::filesystem::remove(tree.path() / "a.hpp");
  CHECK(why() == "the header \"a.hpp\" was read there, but isn't here");
  tree.write("a.hpp", "// three\n");
  CHECK(why() == header + " wasn't read there");
}

TEST_CASE("the log says when a variant is compiled again because it was unloaded") {
  if (!has_compiler()) return;
  Explained log({.disk_cache = false});
  const Kernel step = log.engine().kernel(any_source, "step", {.demote = false, .variant_budget = 1});
  for (int value = 0; value < 18; ++value) log.why(step, range(1), fold(value));
  CHECK(log.why(step, range(1), fold(0)) == "This engine has had it before and unloaded it, and disk_cache is off.");
}

TEST_CASE("only code with line information is compiled again when its source moves") {
  if (!has_compiler()) return;
  const TempDir tree;
  const std::string one = std::filesystem::canonical(tree.write("one/step.cu", any_source));
  const std::string two = std::filesystem::canonical(tree.write("two/step.cu", any_source));
  for (const bool line_info : {false, true}) {
    Explained log({.cache_dir = tree.path() / "cache", .debug = false, .line_info = line_info});
    const auto why = [&](const std::filesystem::path& file) {
      return log.why(log.engine().kernel_file(file, "step"), range(1));
    };
    why(one);
    CHECK(why(tree.path() / "two/../one/step.cu") == "(no compile)");
    const std::string moved = why(two);
    CHECK(moved.starts_with(line_info ? "the file that line information names is \"" + two : "(no compile)"));
  }
}

TEST_CASE("line information never names the line that a lambda used to have") {
  if (!has_compiler()) return;
  for (const bool line_info : {false, true}) {
    Explained log({.disk_cache = false, .debug = false, .line_info = line_info});
    log.why_for(KILN_LAMBDA((line_info), (kiln::index){}));
    const std::string moved = log.why_for(KILN_LAMBDA((line_info), (kiln::index){}));
    CHECK_CONTAINS(moved, line_info ? "reasons_test.cpp:" + std::to_string(__LINE__ - 1) + " here" : "(no compile)");
  }
}

}  // namespace
}  // namespace kiln::test
