// The disk cache and the registry of back ends, as whole programs use them.

#include <list>
#include <random>

#include "engine/backends/registry.hpp"
#include "engine/compile/artifact_cache.hpp"
#include "tests/tool/sandbox.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view compiled = "compiles=1 hits=0";
constexpr std::string_view hit = "compiles=0 hits=1";

/// A real compiler that passes for another build, or for one of another machine.
class Disguised final : public backend::Compiler {
 public:
  Disguised(std::string target, std::string build) : target_(std::move(target)), build_(std::move(build)) {}

  [[nodiscard]] const std::string& target() const override { return target_; }
  [[nodiscard]] std::optional<std::string> identity() const override { return build_; }
  [[nodiscard]] std::string remedy() const override { return real_->remedy(); }
  [[nodiscard]] std::size_t max_param_bytes() const override { return real_->max_param_bytes(); }
  [[nodiscard]] std::string_view prelude() const override { return real_->prelude(); }
  [[nodiscard]] std::string entry_point(const backend::EntrySpec& spec) const override {
    return real_->entry_point(spec);
  }
  [[nodiscard]] backend::CompileResult compile(const backend::CompileJob& job) const override {
    return real_->compile(job);
  }

 private:
  std::shared_ptr<const backend::Compiler> real_ = backend::compiler_for("cpu");
  std::string target_;
  std::string build_;
};

TEST_CASE("a name that no back end knows is refused, with names that would do") {
  const Engine engine({.disk_cache = false});
  for (const char* name : {"", "gpu", "cpu:0", "cuda:", "cuda:-1", "cuda:1x", "cuda1"})
    CHECK_CONTAINS(error_of([&] { return engine.device(name); }),
                   R"(is no device. Name one such as "cuda", "cuda:1" or "cpu")");
  CHECK_CONTAINS(error_of([] { return backend::compiler_for("cpu2"); }),
                 R"(is no target. Name one such as "sm_90" or "cpu")");
}

TEST_CASE("one directory holds a cache entry for each GPU") {
  if (!has_nvrtc()) return;
  const Sandbox sandbox;
  for (const std::string_view expected : {compiled, hit}) {
    for (const char* target : {"target=sm_80", "target=sm_90"}) CHECK_CONTAINS(sandbox.host({target}), expected);
  }
  CHECK(sandbox.entries().size() == 2);
}

TEST_CASE("each CPU feature set has a cache entry, and each compiler build a result in it") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  const compile::ArtifactCache cache({.cache_dir = sandbox.path() / "cache"}, Log());
  const auto source = source::KernelSource::from_string("void step(kiln::index) {}", "step", {});
  codegen::VariantSpec spec;
  spec.form.rank = 1;
  for (const bool cold : {true, false}) {
    for (const Disguised& compiler :
         {Disguised("cpu-x+avx+sse", "old"), Disguised("cpu-x+avx2+sse", "old"), Disguised("cpu-x+avx+sse", "new")}) {
      const auto obtained =
          cache.obtain(codegen::CompileRequest(source, spec), compiler, compile::ArtifactCache::Failure::forget);
      CHECK(obtained.artifact.image.has_value());
      CHECK(obtained.compiled == cold);
    }
  }
  const compile::ArtifactCache reader({.cache_dir = sandbox.path() / "cache", .cache_only = true}, Log());
  const std::string miss = error_of([&] {
    return reader.obtain(codegen::CompileRequest(source, spec), Disguised("cpu-x+avx+avx2+fma+sse", "old"),
                         compile::ArtifactCache::Failure::forget);
  });
  CHECK_CONTAINS(miss, "+fma here, and cpu-x there");
  CHECK(sandbox.entries().size() == 2);
}

TEST_CASE("a run that differs in one setting compiles, and the log says why") {
  on_each_target([](const std::string& target) {
    const Sandbox sandbox;
    const Strings log{"KILN_LOG=1"};
    CHECK_CONTAINS(sandbox.host({"target=" + target, "define=A=1"}, log), "no entry of a kernel with this name");
    for (const auto& [change, reason] : {std::pair("define=B=2", R"(the macro B is "2" here, and not set there)"),
                                         std::pair("fast_math=1", "fast_math is on here, and off there"),
                                         std::pair("bounds=128", "launch_bounds is (128, 1) here, and not set there"),
                                         std::pair("option=-w", "the option -w is set here, and not set there")}) {
      const std::string output = sandbox.host({"target=" + target, "define=A=1", change}, log);
      CHECK_CONTAINS(output, compiled);
      CHECK_CONTAINS(output, std::string("nearest entry:\n  ") + reason + "\nkiln: ");
    }
    CHECK_CONTAINS(sandbox.host({"target=" + target, "define=A=1"}), hit);
  });
}

TEST_CASE("an edited or shadowed header never hits, and a moved tree does") {
  on_each_target([](const std::string& target) {
    const Sandbox sandbox;
    const Strings tree = sandbox.write_tree(target);
    const auto check_run = [&](const Strings& arguments, int value, std::string_view counts) {
      const std::string start = target == "cpu" ? "result=" + std::to_string(value) : "has_code=1";
      CHECK_CONTAINS(sandbox.host(arguments), start + " " + std::string(counts));
    };
    check_run(tree, 1, compiled);

    const auto inner = sandbox.path() / "tree/second/inner.hpp";
    const auto written = std::filesystem::last_write_time(inner);
    std::filesystem::last_write_time(sandbox.write(inner, "#define VALUE 2\n"), written);
    CHECK_CONTAINS(sandbox.host(tree, {cache_only}), "second/inner.hpp\" has other text");
    check_run(tree, 2, compiled);

    sandbox.write("tree/first/inner.hpp", "#define VALUE 3\n");
    CHECK_CONTAINS(sandbox.host(tree, {cache_only}), "first/inner.hpp\" was found in another folder");
    check_run(tree, 3, compiled);

    const Strings moved = sandbox.write_tree(target, "moved tree");
    std::filesystem::remove_all(sandbox.path() / "tree");
    std::filesystem::rename(sandbox.path() / "cache", sandbox.path() / "moved cache");
    CHECK_CONTAINS(sandbox.host(moved, {"KILN_CACHE_DIR=moved cache"}), hit);
  });
}

TEST_CASE("code compiled while a header is edited is never served for the new text") {
  on_each_target([](const std::string& target) {
    const Sandbox sandbox;
    const Strings tree = sandbox.write_tree(target);
    Strings editing = tree;
    editing.emplace_back("before_compile=tree/second/inner.hpp");
    CHECK_CONTAINS(sandbox.host(editing), compiled);
    REQUIRE(sandbox.read("tree/second/inner.hpp").empty());
    CHECK_CONTAINS(sandbox.host(tree), "doesn't compile");
    CHECK_CONTAINS(sandbox.host(sandbox.write_tree(target)), hit);
  });
}

TEST_CASE("32 cold processes compile once, and record once") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  std::list<std::unique_ptr<Process>> ranks;
  while (ranks.size() < 32)
    ranks.emplace_back(new Process(sandbox.start(KILN_TEST_HOST, {}, {"KILN_RECORD=run.jsonl"})));
  std::string outputs;
  for (const auto& rank : ranks) outputs += rank->output();
  CHECK(count_of(outputs, "result=23 compiles=1 hits=0") == 1);
  CHECK(count_of(outputs, "result=23 compiles=0 hits=1") == 31);
  CHECK(sandbox.entries().size() == 1);
  CHECK(count_of(sandbox.read("run.jsonl"), "\n") == 1);
}

TEST_CASE("a compiling process that is killed or stopped holds nobody up for long") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  CHECK(sandbox.host({"before_compile=kill"}) == "[failed]");
  const std::string after_kill = sandbox.host({});
  CHECK_CONTAINS(after_kill, "result=23 compiles=1");
  CHECK_LACKS(after_kill, "warning");

  Process stopped = sandbox.start(KILN_TEST_HOST, {"order=4", "before_compile=stop"});
  REQUIRE(stopped.child().stopped());
  const std::string beside_stopped = sandbox.host({"order=4"}, {"KILN_CACHE_LOCK_WAIT=100ms"});
  CHECK_CONTAINS(beside_stopped, "result=24 compiles=1");
  CHECK_CONTAINS(beside_stopped, "KILN_CACHE_LOCK_WAIT");
  stopped.child().resume();
  CHECK_CONTAINS(stopped.output(), "result=24");
  CHECK(sandbox.entries().size() == 2);
}

TEST_CASE("kills at random moments leave a cache that gives the right results") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  const unsigned seed = std::random_device()();
  CAPTURE(seed);
  std::mt19937 random(seed);
  for (int round = 0; round < 8; ++round) {
    const Process doomed = sandbox.start(KILN_TEST_HOST, series("order", 1, 4));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 150'000));
  }
  const std::string output = sandbox.host(series("order", 1, 4));
  CHECK_CONTAINS(output, "result=21 result=22 result=23 result=24 ");
  CHECK_LACKS(output, "warning");
}

TEST_CASE("a damaged cache entry is compiled again, and a newer one is left in place") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.host({});
  const std::filesystem::path entry = "cache" / sandbox.entries().at(0);
  const std::string sound = sandbox.read(entry);
  std::string flipped = sound;
  flipped[flipped.size() - 100] ^= 1;
  for (const std::string& damaged : {flipped, sound.substr(0, sound.size() / 2), std::string()}) {
    sandbox.write(entry, damaged);
    CHECK_CONTAINS(sandbox.host({}), "result=23 compiles=1");
    CHECK_CONTAINS(sandbox.host({}), "result=23 compiles=0");
  }
  const std::string newer = std::string(sound).replace(8, 8, "\x02\0\0\0\xFD\xFF\xFF\xFF", 8);
  sandbox.write(entry, newer);
  CHECK_CONTAINS(sandbox.host({}), "result=23 compiles=1");
  CHECK(sandbox.read(entry) == newer);
}

TEST_CASE("with no cache to write to, kernels run, a tier still hits, and one warning names the setting") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.host({"order=1"});
  sandbox.write("a file", "");
  for (const Strings& nowhere : {Strings{"KILN_CACHE_TIERS=cache", "KILN_CACHE_DIR=a file/cache"},
                                 Strings{"KILN_CACHE_TIERS=cache", "KILN_CACHE_DIR", "XDG_CACHE_HOME", "HOME"}}) {
    const std::string output = sandbox.host(series("order", 1, 3), nowhere);
    CHECK_CONTAINS(output, "result=23 compiles=2 hits=1");
    CHECK(count_of(output, "warning") == 1);
    CHECK_CONTAINS(output, "KILN_CACHE_DIR");
  }
  CHECK(sandbox.entries().size() == 1);
}

}  // namespace
}  // namespace kiln::test
