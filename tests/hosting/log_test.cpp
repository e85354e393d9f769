#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "tests/hosting/work.hpp"

namespace kiln::test {
namespace {

/// Compiles kernels that could make a compiler print: with warnings, remarks, errors and odd flags.
void provoke_compiler(const Engine& engine, const std::string& target) {
  const auto compile = [&](const std::string& text, const std::vector<std::string>& flags = {}) {
    return error_of([&] { return engine.kernel(text, "k", {.options = flags}).plan(target, range(9), Buffer<int>()); });
  };
  const std::string plain = "void k(kiln::index i, auto out) { int unused; out[i] = 1; }\n";
  expect_part(compile("#warning careful\n#pragma message(\"hello\")\n" + plain), "(nothing was thrown)", __LINE__);
  expect_part(compile(plain + "int broken = nowhere;"), "nowhere", __LINE__);
  expect_part(compile(plain, {"--no-such-flag"}), "no-such-flag", __LINE__);
  expect_part(compile("void k(kiln::index, auto) { asm volatile(\"no such instruction;\"); }"), "error", __LINE__);
  expect_part(compile("void absent(); void k(kiln::index, auto) { absent(); }"), "absent", __LINE__);
  if (target != "cpu") return;
  (void)compile(plain + R"(asm("no such directive");)");
  (void)compile(R"([[gnu::target("unheard-of")]] )" + plain);
  expect_part(compile(plain, {"-Wall", "-Rpass=.*", "-Rpass-missed=.*", "-g"}), "(nothing was thrown)", __LINE__);
  for (const char* flag : {"-mtune=help", "-mtune=unheard-of", "-mno-such-thing", "-mno-sse2"})
    expect_part(compile(plain, {flag}), "error", __LINE__);
}

/// Causes one warning each from the cache, the recorder and the variant budget.
void provoke_warnings(const std::string& target, const std::function<void(LogLevel, std::string_view)>& log) {
  const Engine engine({.cache_dir = "/dev/null/cache", .log = log, .record = "/dev/null/record"});
  const Kernel fill = engine.kernel(fill_source, "fill", {.variant_budget = 2});
  for (int plus = 0; plus < 3; ++plus) (void)fill.plan(target, range(1), Buffer<double>(), Work::table(0), fold(plus));
}

TEST_CASE("kiln and its compilers print nothing unasked") {
  run_silently(targets(), [](const std::string& target) {
    provoke_compiler(Engine(), target);
    plan_fill(Engine(), target, 0);
    plan_fill(Engine(), target, 0);
    (void)Engine().device();
  });
}

TEST_CASE("without a callback, warnings go to standard error") {
  const std::vector<std::string> variations = targets();
  const std::string printed = output_of(variations, [](const std::string& target) {
    EXPECT(std::freopen("/dev/null", "w", stdout) != nullptr);
    provoke_warnings(target, {});
  });
  if (variations.empty()) return;
  CHECK_CONTAINS(printed, "kiln: warning: new entries aren't cached");
  CHECK_CONTAINS(printed, "kiln: warning: can't record");
  CHECK_CONTAINS(printed, "kiln: warning: kernel \"fill\" has used its budget");
  CHECK_LACKS(printed, "compiled for");
}

TEST_CASE("a callback takes every message, even under KILN_LOG") {
  run_silently(targets(), [](const std::string& target) {
    const ScopedEnv verbose("KILN_LOG", "1");
    std::string warnings;
    std::string others;
    const auto keep = [&](LogLevel level, std::string_view message) {
      (level == LogLevel::warning ? warnings : others) += message;
    };
    provoke_warnings(target, keep);
    provoke_compiler(Engine({.log = keep}), target);
    for (const char* part : {"aren't cached", "can't record", "used its budget"}) expect_part(warnings, part, __LINE__);
    expect_part(others, "compiled for", __LINE__);
  });
}

TEST_CASE("a callback that throws fails no launch and no compile") {
  run_silently(devices(), [](const std::string& name) {
    int calls = 0;
    const Work work(Engine({.log =
                                [&](LogLevel, std::string_view) {
                                  if (++calls % 2 == 0) throw calls;
                                  throw Error("from the callback");
                                }}),
                    name);
    work.prepare(0).get();
    EXPECT(work.runs(1, 0) && work.runs(2, 1));
    EXPECT(calls >= 4 && work.engine.stats().compiles == 2);
  });
}

TEST_CASE("a callback calls back into kiln" * doctest::test_suite("threads")) {
  run_silently(devices({" in a launch", " in a preparation"}), [](const std::string& variation) {
    const std::string name = first_word(variation);
    std::optional<Work> work;
    std::mutex mutex;  // Not recursive.
    std::string seen;
    std::atomic<bool> asked_for = false;
    const auto call_back = [&](LogLevel, std::string_view message) {
      const std::lock_guard lock(mutex);
      const bool is_first = seen.empty();
      seen += message;
      (void)work->engine.device();  // Where there is no GPU, this logs each time.
      if (!is_first) return;
      wait_until([&] { return asked_for.load(); });
      constexpr std::string_view why = "a log callback can't use a kernel that is being compiled";
      EXPECT_ERROR(work->launch(1), why);
      EXPECT_ERROR(work->fill(work->device.new_stream(), range(1), work->out, Work::table(1), fold(0)), why);
      work->engine.kernel("void other(kiln::index, auto out) { out[0] = 9; }", "other")(work->device.stream(), range(1),
                                                                                        work->out);
      EXPECT(work->out.download()[0] == 9);
      // This one needs the cache entry whose lock the caller holds.
      const ScopedEnv patient("KILN_CACHE_LOCK_WAIT", "1000s");
      EXPECT(Work(name).runs(2));
    };
    work.emplace(Engine({.log = call_back}), name);
    if (variation.ends_with("preparation")) (void)work->prepare(0);
    asked_for = true;
    if (variation.ends_with("preparation")) work->prepare(0).get();
    EXPECT(work->runs(3));
    expect_part(seen, "kernel \"other\": compiled", __LINE__);
  });
}

TEST_CASE("a callback drops the last handle of the kernel that is being prepared" * doctest::test_suite("threads")) {
  run_silently(devices(), [](const std::string& name) {
    std::optional<Work> work;
    std::atomic<bool> asked_for = false;
    const auto in_callback = std::make_shared<int>();
    work.emplace(Engine({.log =
                             [&, in_callback](LogLevel, std::string_view) {
                               wait_until([&] { return asked_for.load(); });
                               work.reset();
                             }}),
                 name);
    const std::shared_future<void> prepared = work->prepare(0);
    asked_for = true;
    prepared.get();
    EXPECT(!work);
    wait_until([&] { return in_callback.use_count() == 1; });
  });
}

}  // namespace
}  // namespace kiln::test
