#pragma once

#include <numeric>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {

using Doubles = std::vector<double>;

/// first, first + 1, and so on.
[[nodiscard]] inline Doubles ramp(std::size_t count, double first = 0) {
  Doubles values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

[[nodiscard]] inline double sum_of(const Doubles& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// out[i] = scale * the sum of a table, which every thread reads alike.
[[nodiscard]] inline Kernel total_kernel(const Engine& engine) {
  return engine.kernel(R"(
    void total(kiln::index i, const auto& out, const auto& table, double scale) {
      double sum = 0;
      for (const double value : table) sum += value;
      out[i] = scale * sum;
    })",
                       "total");
}

/// Calls `body(engine, device)` if there is a GPU.
void on_gpu(DeviceTest auto body) {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  body(engine, engine.device("cuda"));
}

[[nodiscard]] inline const Plan::Part& part_at(const Plan& plan, std::string_view path) {
  for (const Plan::Part& part : plan.parts) {
    if (part.path == path) return part;
  }
  throw Error("the plan has no part at " + std::string(path));
}

}  // namespace kiln::test
