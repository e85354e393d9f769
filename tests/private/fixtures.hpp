#pragma once

#include <algorithm>
#include <string>

#include "tests/support/devices.hpp"

namespace kiln::test {

/// A kernel with two helpers: `mark` writes a pattern that depends on a seed, and `marked` says whether it is intact.
[[nodiscard]] inline Kernel marking_kernel(const Engine& engine, std::string_view source, std::string_view entry) {
  return engine.kernel(std::string(R"(
    __noinline__ void mark(const auto& array, long seed) {
      for (long k = 0; k < array.size(); ++k) array[k] = (seed * 7 + k) % 101;
    }
    __noinline__ bool marked(const auto& array, long seed) {
      long k = 0;
      for (const auto& element : array) {
        if (element != (seed * 7 + k++) % 101) return false;
      }
      return true;
    }
  )") += source,
                       entry);
}

/// Calls `body(kernel, device)` on each back end. On a machine with no GPU, `compile(kernel)` makes a plan for one.
void with_kernel(std::string_view source, std::string_view entry, auto compile, auto body) {
  on_each_device(
      [&](const Engine& engine, const Device& device) { body(marking_kernel(engine, source, entry), device); });
  if (has_gpu() || !has_nvrtc()) return;
  SUBCASE("sm_90") { CHECK(compile(marking_kernel(Engine({.disk_cache = false}), source, entry)).registers > 0); }
}

/// out[i] is the address of the iteration's scratch array.
[[nodiscard]] inline Kernel address_kernel(const Engine& engine) {
  return marking_kernel(engine, R"(
    void address(kiln::index i, auto out, const auto& work) {
      mark(work, i);
      out[i] = marked(work, i) ? reinterpret_cast<long>(&work[0]) : 0;
    })",
                        "address");
}

template <class T>
[[nodiscard]] std::size_t count_of(const Buffer<T>& buffer, T value) {
  return static_cast<std::size_t>(std::ranges::count(buffer.download(), value));
}

}  // namespace kiln::test
