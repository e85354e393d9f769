#pragma once

#include <kiln/kiln.hpp>

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "tests/support/support.hpp"

// Runs a test on each back end that is present. Each absent one prints one "skipped" line, unless KILN_TEST_REQUIRE
// lists it ("cpu", "cuda", "nvrtc"): then the test fails.
namespace kiln::test {

/// Returns whether a back end is present. The answer is found once and remembered.
class Presence {
 public:
  Presence(std::string_view name, std::invocable<const Engine&> auto probe) : name_(name) {
    try {
      probe(Engine({.disk_cache = false}));
    } catch (const Error& error) {
      why_absent_ = error.what();
      // If a compiler runs but rejects this kernel, it is broken and not absent, so its tests must run and fail.
      if (why_absent_->find("doesn't compile") != std::string::npos) why_absent_.reset();
    }
    if (why_absent_ && !required())
      std::printf("skipped, all that needs %s: %s\n", name_.c_str(), why_absent_->c_str());
  }

  [[nodiscard]] bool present() const {
    if (why_absent_ && required()) FAIL_CHECK("KILN_TEST_REQUIRE lists " << name_ << ", but: " << *why_absent_);
    return !why_absent_;
  }

 private:
  [[nodiscard]] bool required() const {
    const char* list = std::getenv("KILN_TEST_REQUIRE");
    return list != nullptr && std::string_view(list).find(name_) != std::string_view::npos;
  }

  std::string name_;
  std::optional<std::string> why_absent_;
};

inline void compile_probe(const Engine& engine, std::string_view target) {
  (void)engine.kernel("void probe(kiln::index) {}", "probe").plan(target, range(1));
}

// Call these three inside a test case.

[[nodiscard]] inline bool has_cpu() {
  static const Presence cpu("cpu", [](const Engine& engine) { compile_probe(engine, "cpu"); });
  return cpu.present();
}

[[nodiscard]] inline bool has_nvrtc() {
  static const Presence nvrtc("nvrtc", [](const Engine& engine) { compile_probe(engine, "sm_90"); });
  return nvrtc.present();
}

[[nodiscard]] inline bool has_gpu() {
  static const Presence gpu("cuda", [](const Engine& engine) { (void)engine.device("cuda"); });
  return gpu.present();
}

template <class Body>
concept DeviceTest = std::invocable<Body&, const Engine&, const Device&>;

/// Calls `body(engine, device)` in a subcase named for each back end, with a new engine and an empty cache.
void on_each_device(EngineOptions options, DeviceTest auto body) {
  const auto run_on = [&](const char* name) {
    const TempDir cache;
    if (options.cache_dir.empty()) options.cache_dir = cache.path();
    const Engine engine(options);
    body(engine, engine.device(name));
  };
  if (has_cpu()) {
    SUBCASE("cpu") { run_on("cpu"); }
  }
  if (has_gpu()) {
    SUBCASE("cuda") { run_on("cuda"); }
  }
}

void on_each_device(DeviceTest auto body) { on_each_device({}, body); }

}  // namespace kiln::test
