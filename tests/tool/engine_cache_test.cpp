// The cache as whole programs meet it.

#include <list>
#include <random>

#include "engine/backends/registry.hpp"
#include "engine/compile/artifact_cache.hpp"
#include "tests/tool/site.hpp"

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

TEST_CASE("one directory holds an entry for each GPU") {
  if (!has_nvrtc()) return;
  const Site site;
  for (const std::string_view expected : {compiled, hit}) {
    for (const char* target : {"target=sm_80", "target=sm_90"}) CHECK_CONTAINS(site.host({target}), expected);
  }
  CHECK(site.entries().size() == 2);
}

TEST_CASE("each CPU feature set has an entry, and each compiler build a result in it") {
  if (!has_cpu()) return;
  const Site site;
  const compile::ArtifactCache cache({.cache_dir = site.path() / "cache"}, Log());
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
  const compile::ArtifactCache reader({.cache_dir = site.path() / "cache", .cache_only = true}, Log());
  const std::string miss = error_of([&] {
    return reader.obtain(codegen::CompileRequest(source, spec), Disguised("cpu-x+avx+avx2+fma+sse", "old"),
                         compile::ArtifactCache::Failure::forget);
  });
  CHECK_CONTAINS(miss, "+fma here, and cpu-x there");
  CHECK(site.entries().size() == 2);
}

TEST_CASE("a run that differs in one setting compiles, and the log says why") {
  on_each_target([](const std::string& target) {
    const Site site;
    const Words log{"KILN_LOG=1"};
    CHECK_CONTAINS(site.host({"target=" + target, "define=A=1"}, log), "no entry of a kernel with this name");
    for (const auto& [change, reason] : {std::pair("define=B=2", R"(the macro B is "2" here, and not set there)"),
                                         std::pair("fast_math=1", "fast_math is on here, and off there"),
                                         std::pair("bounds=128", "launch_bounds is (128, 1) here, and not set there"),
                                         std::pair("option=-w", "the option -w is set here, and not set there")}) {
      const std::string output = site.host({"target=" + target, "define=A=1", change}, log);
      CHECK_CONTAINS(output, compiled);
      CHECK_CONTAINS(output, std::string("nearest entry:\n  ") + reason + "\nkiln: ");
    }
    CHECK_CONTAINS(site.host({"target=" + target, "define=A=1"}), hit);
  });
}

TEST_CASE("an edited or shadowed header never hits, and a moved tree does") {
  on_each_target([](const std::string& target) {
    const Site site;
    const Words tree = site.write_tree(target);
    const auto check_run = [&](const Words& arguments, int value, std::string_view counts) {
      const std::string start = target == "cpu" ? "result=" + std::to_string(value) : "has_code=1";
      CHECK_CONTAINS(site.host(arguments), start + " " + std::string(counts));
    };
    check_run(tree, 1, compiled);

    const auto inner = site.path() / "tree/second/inner.hpp";
    const auto written = std::filesystem::last_write_time(inner);
    std::filesystem::last_write_time(site.write(inner, "#define VALUE 2\n"), written);
    CHECK_CONTAINS(site.host(tree, {cache_only}), "second/inner.hpp\" has other text");
    check_run(tree, 2, compiled);

    site.write("tree/first/inner.hpp", "#define VALUE 3\n");
    CHECK_CONTAINS(site.host(tree, {cache_only}), "first/inner.hpp\" was found in another folder");
    check_run(tree, 3, compiled);

    const Words moved = site.write_tree(target, "moved tree");
    std::filesystem::remove_all(site.path() / "tree");
    std::filesystem::rename(site.path() / "cache", site.path() / "moved cache");
    CHECK_CONTAINS(site.host(moved, {"KILN_CACHE_DIR=moved cache"}), hit);
  });
}

TEST_CASE("code compiled while a header is edited is never served for the new text") {
  on_each_target([](const std::string& target) {
    const Site site;
    const Words tree = site.write_tree(target);
    Words editing = tree;
    editing.emplace_back("before_compile=tree/second/inner.hpp");
    CHECK_CONTAINS(site.host(editing), compiled);
    REQUIRE(site.read("tree/second/inner.hpp").empty());
    CHECK_CONTAINS(site.host(tree), "doesn't compile");
    CHECK_CONTAINS(site.host(site.write_tree(target)), hit);
  });
}

TEST_CASE("32 cold processes compile once, and record once") {
  if (!has_cpu()) return;
  const Site site;
  std::list<std::unique_ptr<Process>> ranks;
  while (ranks.size() < 32) ranks.emplace_back(new Process(site.start(KILN_TEST_HOST, {}, {"KILN_RECORD=run.jsonl"})));
  std::string outputs;
  for (const auto& rank : ranks) outputs += rank->output();
  CHECK(count_of(outputs, "result=23 compiles=1 hits=0") == 1);
  CHECK(count_of(outputs, "result=23 compiles=0 hits=1") == 31);
  CHECK(site.entries().size() == 1);
  CHECK(count_of(site.read("run.jsonl"), "\n") == 1);
}

TEST_CASE("a compiling process that is killed or stopped holds nobody up for long") {
  if (!has_cpu()) return;
  const Site site;
  CHECK(site.host({"before_compile=kill"}) == "[failed]");
  const std::string after_kill = site.host({});
  CHECK_CONTAINS(after_kill, "result=23 compiles=1");
  CHECK_LACKS(after_kill, "warning");

  Process stopped = site.start(KILN_TEST_HOST, {"order=4", "before_compile=stop"});
  REQUIRE(stopped.child().stopped());
  const std::string beside_stopped = site.host({"order=4"}, {"KILN_CACHE_LOCK_WAIT=100ms"});
  CHECK_CONTAINS(beside_stopped, "result=24 compiles=1");
  CHECK_CONTAINS(beside_stopped, "KILN_CACHE_LOCK_WAIT");
  stopped.child().resume();
  CHECK_CONTAINS(stopped.output(), "result=24");
  CHECK(site.entries().size() == 2);
}

TEST_CASE("kills at random moments leave a cache that gives the right results") {
  if (!has_cpu()) return;
  const Site site;
  const unsigned seed = std::random_device()();
  CAPTURE(seed);
  std::mt19937 random(seed);
  for (int round = 0; round < 8; ++round) {
    const Process doomed = site.start(KILN_TEST_HOST, series("order", 1, 4));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 150'000));
  }
  const std::string output = site.host(series("order", 1, 4));
  CHECK_CONTAINS(output, "result=21 result=22 result=23 result=24 ");
  CHECK_LACKS(output, "warning");
}

TEST_CASE("a damaged entry is compiled again, and a newer one is left in place") {
  if (!has_cpu()) return;
  const Site site;
  site.host({});
  const std::filesystem::path entry = "cache" / site.entries().at(0);
  const std::string sound = site.read(entry);
  std::string flipped = sound;
  flipped[flipped.size() - 100] ^= 1;
  for (const std::string& damaged : {flipped, sound.substr(0, sound.size() / 2), std::string()}) {
    site.write(entry, damaged);
    CHECK_CONTAINS(site.host({}), "result=23 compiles=1");
    CHECK_CONTAINS(site.host({}), "result=23 compiles=0");
  }
  const std::string newer = std::string(sound).replace(8, 8, "\x02\0\0\0\xFD\xFF\xFF\xFF", 8);
  site.write(entry, newer);
  CHECK_CONTAINS(site.host({}), "result=23 compiles=1");
  CHECK(site.read(entry) == newer);
}

TEST_CASE("with no cache to write to, kernels run, a tier still hits, and one warning names the setting") {
  if (!has_cpu()) return;
  const Site site;
  site.host({"order=1"});
  site.write("a file", "");
  for (const Words& nowhere : {Words{"KILN_CACHE_TIERS=cache", "KILN_CACHE_DIR=a file/cache"},
                               Words{"KILN_CACHE_TIERS=cache", "KILN_CACHE_DIR", "XDG_CACHE_HOME", "HOME"}}) {
    const std::string output = site.host(series("order", 1, 3), nowhere);
    CHECK_CONTAINS(output, "result=23 compiles=2 hits=1");
    CHECK(count_of(output, "warning") == 1);
    CHECK_CONTAINS(output, "KILN_CACHE_DIR");
  }
  CHECK(site.entries().size() == 1);
}

}  // namespace
}  // namespace kiln::test
