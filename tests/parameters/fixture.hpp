#pragma once

#include <kiln/kiln.hpp>

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/devices.hpp"

namespace host {
/// It has no rule.
struct Cell {
  float mass;
  int kind;
};
}  // namespace host

namespace kiln::test {

using host::Cell;

/// Runs the entries of one source with a single thread. With no device, it only compiles them for sm_90.
class Rig {
 public:
  Rig(const Engine& engine, const Device* device, std::string_view source, KernelOptions options)
      : engine_(engine), device_(device), source_(source), options_(std::move(options)) {}

  [[nodiscard]] bool runs() const { return device_ != nullptr; }

  template <class T>
  [[nodiscard]] Buffer<T> upload(const std::vector<T>& values) const {
    return runs() ? device_->upload(values) : Buffer<T>();
  }

  /// Checks what the entry writes through its first parameter, a `double*`, when it is also given these arguments.
  void expect_over(const Range& over, double expected, std::string_view entry, const auto&... arguments) const {
    CAPTURE(entry);
    const Buffer<double> out = upload(std::vector{-1.0});
    run(over, entry, out, arguments...);
    if (runs()) CHECK(out.download()[0] == expected);
  }
  void expect(double expected, std::string_view entry, const auto&... arguments) const {
    expect_over(grid(1, 1), expected, entry, arguments...);
  }

  [[nodiscard]] std::string error_over(const Range& over, std::string_view entry, const auto&... arguments) const {
    const Buffer<double> out = upload(std::vector{-1.0});
    std::string text = error_of([&] { run(over, entry, out, arguments...); });
    if (runs()) CHECK(out.download()[0] == -1);
    return text;
  }
  [[nodiscard]] std::string error(std::string_view entry, const auto&... arguments) const {
    return error_over(grid(1, 1), entry, arguments...);
  }

 private:
  void run(const Range& over, std::string_view entry, const auto&... arguments) const {
    const Kernel kernel = engine_.kernel(source_, entry, options_);
    if (!runs()) return (void)kernel.plan("sm_90", over, arguments...);
    kernel(device_->stream(), over, arguments...);
    device_->stream().synchronize();
  }

  const Engine& engine_;
  const Device* device_;
  std::string_view source_;
  KernelOptions options_;
};

/// Calls `body` with a rig for the GPU, or for NVRTC alone if there is none.
void with_cuda_rig(std::string_view source, std::invocable<const Rig&> auto body, const KernelOptions& options = {}) {
  const Engine engine({.disk_cache = false});
  if (has_gpu()) {
    const Device device = engine.device("cuda");
    body(Rig(engine, &device, source, options));
  } else if (has_nvrtc()) {
    body(Rig(engine, nullptr, source, options));
  }
}

void with_each_rig(std::string_view source, std::invocable<const Rig&> auto body, const KernelOptions& options = {}) {
  SUBCASE("cuda") { with_cuda_rig(source, body, options); }
  if (!has_cpu()) return;
  SUBCASE("cpu") {
    const Engine engine({.disk_cache = false});
    const Device device = engine.device("cpu");
    body(Rig(engine, &device, source, options));
  }
}

}  // namespace kiln::test
