#pragma once

#include <kiln/kiln.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "tests/support/devices.hpp"

namespace kiln::test {

/// Runs a short kernel body to find out what a kernel sees. The body has the arguments `x`, `y` and `z`, and reports
/// numbers with `put`.
struct Rig {
  Engine engine;
  Device device;
  KernelOptions options{};
  /// Source that is put before the kernel.
  std::string prologue{};

  /// Runs the body, and returns the numbers that it reported, separated by spaces.
  template <class... Args>
  [[nodiscard]] std::string run(std::string_view body, const Args&... args) const {
    const Buffer<double> out = device.zeros<double>(max_numbers);
    probe(body, sizeof...(args))(device.stream(), range(1), args..., out);
    return numbers_in(out);
  }

  /// As `run`. On the CPU it also compiles for a GPU, so that a machine without one still tests NVRTC.
  template <class... Args>
  [[nodiscard]] std::string seen(std::string_view body, const Args&... args) const {
    if (!on_gpu() && has_nvrtc()) (void)plan(body, args...);
    return run(body, args...);
  }

  template <class... Args>
  [[nodiscard]] std::string refusal(std::string_view body, const Args&... args) const {
    return error_of([&] { return run(body, args...); });
  }

  /// Plans for sm_90, or for the CPU if there is no NVRTC. Both place a closure by the same limits.
  template <class... Args>
  [[nodiscard]] Plan plan(std::string_view body, const Args&... args) const {
    return probe(body, sizeof...(args)).plan(has_nvrtc() ? "sm_90" : "cpu", range(1), args..., Buffer<double>());
  }

  /// Launches on the default stream. Like `seen`, on the CPU it also compiles for a GPU.
  template <class... Args>
  void launch(const Kernel& kernel, const Range& where, const Args&... args) const {
    if (!on_gpu() && has_nvrtc()) (void)kernel.plan("sm_90", where, args...);
    kernel(device.stream(), where, args...);
  }

  [[nodiscard]] bool on_gpu() const { return device.name() != "cpu"; }
  [[nodiscard]] std::size_t compiles() const { return engine.stats().compiles; }

 private:
  static constexpr std::size_t max_numbers = 256;

  [[nodiscard]] Kernel probe(std::string_view body, std::size_t arguments) const;
  [[nodiscard]] static std::string numbers_in(const Buffer<double>& out);
};

void on_each_rig(const EngineOptions& options, const std::function<void(Rig&)>& body);
void on_each_rig(const std::function<void(Rig&)>& body);

/// The space of the largest part with this path.
[[nodiscard]] std::string space_of(const Plan& plan, std::string_view path);

}  // namespace kiln::test

using kiln::test::error_of;
using kiln::test::on_each_rig;
using kiln::test::Rig;
using kiln::test::space_of;
