#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

#include "tests/support/devices.hpp"

namespace kiln::test {

[[nodiscard]] inline std::filesystem::path perf_map() { return "/tmp/perf-" + std::to_string(::getpid()) + ".map"; }
inline void remove_perf_map() { std::filesystem::remove(perf_map()); }

/// Calls `body(engine, device)` on each back end, with an engine whose `debug` option is on.
void debugging(DeviceTest auto body) {
  on_each_device({.debug = true}, body);
  remove_perf_map();
}

/// Returns the message that the launch throws. On a machine with no GPU, it also checks that the kernel compiles for
/// one.
[[nodiscard]] std::string fault_of(const Kernel& kernel, const Device& device, const Range& range,
                                   const auto&... args) {
  if (!has_gpu() && has_nvrtc()) CHECK(kernel.plan("sm_90", range, args...).registers > 0);
  return error_of([&] { kernel(device.stream(), range, args...); });
}

inline const std::string no_fault = "(nothing was thrown)";

}  // namespace kiln::test
