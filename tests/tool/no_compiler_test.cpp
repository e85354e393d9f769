// KILN_CACHE_ONLY, and machines with no compiler.

#include <complex>

#include "tests/tool/sandbox.hpp"

struct Cell {
  short low;
  short high;
};
KILN_SHARED(Cell, "cell.hpp", low, high);

namespace kiln::test {
namespace {

TEST_CASE("a hit doesn't load NVRTC, and needs none") {
  if (!has_nvrtc()) return;
  const Sandbox sandbox;
  const Strings tree = sandbox.write_tree("sm_90");
  CHECK_CONTAINS(sandbox.host(tree), "compiles=1 hits=0 nvrtc=1");
  for (const Strings& settings : {Strings{}, Strings{cache_only}, Strings{no_nvrtc}})
    CHECK_CONTAINS(sandbox.host(tree, settings), "has_code=1 compiles=0 hits=1 nvrtc=0");
}

TEST_CASE("a miss names what differs from the nearest entry") {
  if (!has_nvrtc()) return;
  const Sandbox sandbox;
  sandbox.host({"target=sm_90", "define=A=1"});
  sandbox.host({"target=sm_90", "define=A=7", "order=9", "length=9"});
  for (const std::string& setting : {cache_only, no_nvrtc}) {
    for (const auto& [change, reason] :
         {std::pair("order=-5", "argument 2 .order is -5 here, and 3 there"),
          std::pair("length=4", "the length of argument 2 .weights is 4 here, and 2 there"),
          std::pair("target=sm_80", "the target is sm_80 here, and sm_90 there")}) {
      const std::string output = sandbox.host({"target=sm_90", "define=A=1", change}, {setting});
      CHECK_CONTAINS(output, std::string("nearest entry:\n  ") + reason + "\nRecord");
      CHECK_CONTAINS(output, setting.substr(0, setting.find('=')));
      CHECK_CONTAINS(output, "[failed]");
    }
  }
  CHECK_CONTAINS(sandbox.host({"target=sm_90", "define=A=2"}, {cache_only}), R"(macro A is "2" here, and "1" there)");
  sandbox.write("other.so", "another build");
  CHECK_CONTAINS(sandbox.host({"target=sm_90", "define=A=1"}, {cache_only, "KILN_NVRTC=other.so"}),
                 "nearest entry:\n  the compiler is nvrtc-13-");
  sandbox.write("edited.cu", "\nvoid step(kiln::index i, const auto& out, const auto& model) {\n  out[i] = 0;\n}");
  CHECK_CONTAINS(sandbox.host({"target=sm_90", "define=A=1", "file=edited.cu"}, {cache_only}),
                 R"(line 3 of the source is "  out[i] = 0;" here, and "  out[i] = model.order;" there)");
  CHECK(sandbox.entries().size() == 2);
}

TEST_CASE("a miss shows folded values and types as a host writes them") {
  if (!has_cpu()) return;
  const TempDir cache;
  const auto plan = [&](bool only, const auto&... arguments) {
    const Engine engine({.cache_dir = cache.path(), .cache_only = only});
    return engine.kernel("void f(kiln::index, auto...) {}", "f").plan("cpu", range(1), arguments...);
  };
  const ScopedEnv loses_to_the_option("KILN_CACHE_ONLY", "1");
  (void)plan(false, fold(0.1F), fold(std::array{1, 2, 3}), fold(std::complex(1.0, 2.0)), fold(true), 1);
  const std::string error = error_of(
      [&] { return plan(true, fold(-0.0F), fold(std::array{1, 2, 259}), fold(std::complex(1.0, 2.5)), false, 1.0); });
  CHECK_CONTAINS(error, "argument 1 is -0 here, and 0.1 there");
  CHECK_CONTAINS(error, "argument 2 [2] is 259 here, and 3 there");
  CHECK_CONTAINS(error, "argument 3 is (1, 2.5) here, and (1, 2) there");
  CHECK_CONTAINS(error, "argument 4 is a run-time value here, and true there");
  CHECK_CONTAINS(error, "argument 5 is of type double here, and of type int there");
  CHECK_CONTAINS(error_of([&] { return plan(true, 1); }), "the closure is 1 argument here, and 5 arguments there");
}

TEST_CASE("a KILN_SHARED struct is compared, and its folds can be left to run time") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.write("cell.hpp", "struct Cell { short low; short high; };");
  const auto plan = [&](bool only, const auto& cell) {
    const Engine engine({.cache_dir = sandbox.path() / "cache", .cache_only = only});
    return engine.kernel("void f(kiln::index, auto) {}", "f", {.include_dirs = {sandbox.path()}})
        .plan("cpu", range(1), cell);
  };
  (void)plan(false, fold(Cell{1, 2}));
  CHECK_CONTAINS(error_of([&] { return plan(true, fold(Cell{1, 3})); }),
                 "bytes 01000300 here, and the bytes 01000200 there");
  CHECK_CONTAINS(error_of([&] { return plan(true, 1); }), "is of type int here, and of type Cell there");
  (void)plan(false, Cell{1, 2});
  CHECK(plan(true, fold(Cell{1, 3})).parts.at(0).bytes == sizeof(Cell));
}

TEST_CASE("a cached variant with fewer folds serves where nothing may be compiled") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.host({"dynamic=1"});
  CHECK_CONTAINS(sandbox.host({"order=4", "order=5", "length=0", "length=7"}, {cache_only}),
                 "result=4 result=74 result=5 result=75 compiles=0");
  CHECK_CONTAINS(sandbox.host({"order=4", "define=OTHER"}, {cache_only}), "[failed]");
  CHECK_CONTAINS(sandbox.host({"order=4"}), "result=24 compiles=1");
  if (!has_nvrtc()) return;
  sandbox.host({"target=sm_90", "dynamic=1"});
  CHECK_CONTAINS(sandbox.host({"target=sm_90"}, {no_nvrtc}), "has_code=1 compiles=0 hits=1 nvrtc=0");
}

TEST_CASE("a variant with more folds never serves") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.host({});
  CHECK_CONTAINS(sandbox.host({"dynamic=1"}, {cache_only}), "argument 2 .order is a run-time value here, and 3 there");
}

}  // namespace
}  // namespace kiln::test
