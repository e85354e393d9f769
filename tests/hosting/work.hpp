#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "tests/hosting/scenario.hpp"

namespace kiln::test {

inline constexpr std::string_view fill_source =
    "double fill(kiln::index i, auto out, const auto& table, int plus) { return out[i] = table.back() + plus; }";

/// Keeps a compiler busy for a good part of a second.
inline constexpr std::string_view slow_source = R"(
template <int N> __noinline__ double mix(double x) {
  if constexpr (N == 0) return x; else return mix<N - 1>(sin(x) / N) + 1;
}
void slow(kiln::index i, auto out) { out[i] = mix<20>(out[i]); })";

/// One kernel with all that it needs. Its table spills to constant memory, and its range wakes the CPU's workers.
struct Work {
  static constexpr std::size_t length = 200'000;

  Work(const Engine& owner, const std::string& device_name)
      : engine(owner), device(engine.device(device_name)), fill(engine.kernel(fill_source, "fill")) {}
  explicit Work(const std::string& device_name) : Work(Engine(), device_name) {}

  [[nodiscard]] static std::vector<double> table(double value) { return std::vector(1000, value); }
  /// Each `plus` is a variant.
  void launch(double value, int plus = 0) const { fill(device.stream(), range(length), out, table(value), fold(plus)); }
  [[nodiscard]] std::shared_future<void> prepare(int plus) const {
    return fill.prepare(device, range(length), out, table(0), fold(plus));
  }
  [[nodiscard]] bool runs(double value, int plus = 0) const {
    launch(value, plus);
    return holds(value + plus);
  }
  [[nodiscard]] bool holds(double value) const {
    const std::vector<double> values = out.download();
    return values.front() == value && values[length / 2] == value && values.back() == value;
  }

  Engine engine;
  Device device;
  Kernel fill;
  Buffer<double> out = device.zeros<double>(length);
};

[[nodiscard]] inline bool announces_compile(std::string_view message) {
  return message.find("needs a compile") != std::string_view::npos;
}

/// Counts the compiles that its engines begin.
inline std::atomic<int> compiles_begun = 0;
[[nodiscard]] inline Engine counting_engine() {
  return Engine(
      {.log = [](LogLevel, std::string_view message) { compiles_begun += announces_compile(message) ? 1 : 0; }});
}

/// Builds a variant for a target, with no device.
inline void plan_fill(const Engine& engine, const std::string& target, int plus) {
  (void)engine.kernel(fill_source, "fill").plan(target, range(1), Buffer<double>(), Work::table(0), fold(plus));
}

}  // namespace kiln::test
