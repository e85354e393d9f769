#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {

using Ints = std::vector<int>;

inline const Range one_thread = grid(1, 1);

/// Launches one thread of a kernel whose first parameter is where it puts its result.
template <class Result = int>
[[nodiscard]] Result result_of(const Kernel& kernel, const Device& device, const auto&... arguments) {
  const auto out = device.zeros<Result>(1);
  kernel(device.stream(), one_thread, out, arguments...);
  return out.download()[0];
}

[[nodiscard]] inline bool has_nvjitlink() {
  static const Presence linker("nvJitLink", [](const Engine& engine) {
    const KernelOptions options{.files = {{"other.cu", ""}}, .link = {"other.cu"}};
    (void)engine.kernel("void probe() {}", "probe", options).plan("sm_90", one_thread);
  });
  return linker.present();
}

/// Like on_each_device, but leaves out a GPU whose linker isn't installed.
void on_each_linker(DeviceTest auto body) {
  on_each_device([&](const Engine& engine, const Device& device) {
    if (device.name() == "cpu" || has_nvjitlink()) body(engine, device);
  });
}

/// Calls `body(engine, target)` for each compiler that is present and can link.
void on_each_linking_target(std::invocable<const Engine&, std::string> auto body) {
  const Engine engine({.disk_cache = false});
  if (has_cpu()) {
    SUBCASE("cpu") { body(engine, "cpu"); }
  }
  if (has_nvrtc() && has_nvjitlink()) {
    SUBCASE("sm_90") { body(engine, "sm_90"); }
  }
}

}  // namespace kiln::test
