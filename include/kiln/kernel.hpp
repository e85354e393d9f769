#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/export.hpp>
#include <kiln/launch.hpp>
#include <kiln/plan.hpp>
#include <kiln/range.hpp>
#include <kiln/stream.hpp>

#include <memory>
#include <string_view>
#include <utility>

namespace kiln {

namespace detail {
class KernelState;

template <class... Args>
[[nodiscard]] auto walker(const Args&... args) {
  return [&]([[maybe_unused]] Walk& walk) { (flatten(walk, args, {}), ...); };
}
}  // namespace detail

/// A shared handle to a source and its entry. Each shape of arguments gets a variant, compiled on first use.
class KILN_API Kernel {
 public:
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}
  // A handle is never empty, so a move copies.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

  /// Launches without waiting. The arguments are read before it returns.
  template <class... Args>
  void operator()(const Stream& stream, const Range& range, const Args&... args) const {
    launch_walked(stream, range, detail::walker(args...));
  }

  /// Compiles, through the cache, for a target such as "sm_90" or "cpu". Needs no device.
  template <class... Args>
  [[nodiscard]] Plan plan(std::string_view target, const Range& range, const Args&... args) const {
    return plan_walked(target, range, detail::walker(args...));
  }

  /// Walks the arguments once, for a launch that is repeated.
  template <class... Args>
  [[nodiscard]] Launch bind(const Stream& stream, const Range& range, const Args&... args) const {
    return bind_walked(stream, range, detail::walker(args...));
  }

 private:
  void launch_walked(const Stream& stream, const Range& range, detail::Arguments arguments) const;
  [[nodiscard]] Plan plan_walked(std::string_view target, const Range& range, detail::Arguments arguments) const;
  [[nodiscard]] Launch bind_walked(const Stream& stream, const Range& range, detail::Arguments arguments) const;

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace kiln
