#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/device.hpp>
#include <kiln/export.hpp>
#include <kiln/launch.hpp>
#include <kiln/plan.hpp>
#include <kiln/range.hpp>
#include <kiln/reduction.hpp>
#include <kiln/stream.hpp>

#include <cstdint>
#include <future>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace kiln {

namespace detail {
class KernelState;

template <class... Args>
[[nodiscard]] auto flattener(const Args&... args) {
  return [&]([[maybe_unused]] ArgumentSink auto& sink) KILN_DETAIL_FOLDED -> void { (flatten(sink, args, {}), ...); };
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
    launch_flattened(stream, range, detail::flattener(args...));
  }

  /// Combines what the entry returns for each iteration. Waits for the stream and returns the result, or a tuple of
  /// them; reductions `into` buffers return nothing and don't wait.
  template <Reductions Kinds, class... Args>
  [[nodiscard]] auto reduce(const Stream& stream, const Range& range, const Kinds& kinds, const Args&... args) const {
    using Reducer = detail::Reducer<Kinds>;
    auto totals = Reducer::totals(kinds);
    reduce_flattened(stream, range, Reducer::code, totals, detail::flattener(args...));
    if constexpr (Reducer::to_host) return Reducer::result(totals.data());
  }

  /// Reads the arguments now, and compiles on another thread what a launch with them would. That launch waits for
  /// this compile. The future may be dropped; `get` throws what the launch would.
  template <class... Args>
  std::shared_future<void> prepare(const Device& device, const Range& range, const Args&... args) const {
    return prepare_flattened(device, range, 0, detail::flattener(args...));
  }
  /// The same for a reduction.
  template <Reductions Kinds, class... Args>
  std::shared_future<void> prepare(const Device& device, const Range& range, const Kinds& /*kinds*/,
                                   const Args&... args) const {
    return prepare_flattened(device, range, detail::Reducer<Kinds>::code, detail::flattener(args...));
  }

  /// Compiles, through the cache, for a target such as "sm_90" or "cpu". Needs no device.
  template <class... Args>
  [[nodiscard]] Plan plan(std::string_view target, const Range& range, const Args&... args) const {
    return plan_flattened(target, range, 0, detail::flattener(args...));
  }
  /// The same for a reduction.
  template <Reductions Kinds, class... Args>
  [[nodiscard]] Plan plan(std::string_view target, const Range& range, const Kinds& /*kinds*/,
                          const Args&... args) const {
    return plan_flattened(target, range, detail::Reducer<Kinds>::code, detail::flattener(args...));
  }

  /// Walks the arguments once, for a launch that is repeated.
  template <class... Args>
  [[nodiscard]] Launch bind(const Stream& stream, const Range& range, const Args&... args) const {
    return bind_flattened(stream, range, detail::flattener(args...));
  }

 private:
  void launch_flattened(const Stream& stream, const Range& range, detail::Arguments arguments) const;
  void reduce_flattened(const Stream& stream, const Range& range, std::uint64_t code, std::span<detail::Total> totals,
                        detail::Arguments arguments) const;
  [[nodiscard]] std::shared_future<void> prepare_flattened(const Device& device, const Range& range,
                                                           std::uint64_t reductions, detail::Arguments arguments) const;
  [[nodiscard]] Plan plan_flattened(std::string_view target, const Range& range, std::uint64_t reductions,
                                    detail::Arguments arguments) const;
  [[nodiscard]] Launch bind_flattened(const Stream& stream, const Range& range, detail::Arguments arguments) const;

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace kiln
