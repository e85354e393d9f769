#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "engine/runtime/device_copies.hpp"
#include "engine/runtime/dispatch.hpp"
#include "engine/runtime/reduce.hpp"
#include "engine/runtime/stream_state.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {

/// One kernel on one stream: the hot path. A launch with a known signature allocates nothing, and takes no lock that
/// another stream or kernel needs.
class LaunchCache {
 public:
  LaunchCache(detail::KernelState& kernel, detail::StreamState& stream)
      : kernel_(kernel), stream_(stream), walk_(kernel.identity(), &stream.queue()) {}

  void launch(const Range& range, detail::Arguments arguments);
  void reduce(const Range& range, const Targets& targets, detail::Arguments arguments);
  /// Waits for the stream, and leaves each result in its total.
  void reduce_to_host(const Range& range, std::uint64_t code, std::span<detail::Total> totals,
                      detail::Arguments arguments);

 private:
  struct Route {
    backend::LaunchForm form;
    Dispatch binding;
    std::shared_ptr<DeviceCopies> residency;  ///< Shared by the routes to one variant.
  };
  struct Match {
    Route* route = nullptr;
    DeviceCopy* resident = nullptr;  ///< Null if none holds the walk's spill.
  };

  /// The caller occupies the site.
  void run(const Range& range, std::uint64_t reductions, std::span<void* const> results, detail::Arguments arguments);
  void note_use(const DeviceCopy& resident);
  [[nodiscard]] Match match(const backend::LaunchForm& form, std::span<const Word> words);
  [[nodiscard]] Route& add_route(const backend::LaunchForm& form, std::span<const Word> words);

  detail::KernelState& kernel_;
  detail::StreamState& stream_;
  Mutex mutex_;
  std::atomic<std::thread::id> walker_;
  arguments::ArgumentBuffer walk_;
  /// The addresses of the last residents used, the latest first.
  std::array<std::uintptr_t, DeviceCopies::max_residents> recent_{};
  /// How many states came between the last launch's and its use before. The next one is expected to keep that rhythm.
  std::size_t age_ = 0;
  std::vector<std::unique_ptr<Route>> routes_;  ///< The last used first.
  std::shared_ptr<std::byte> host_results_;     ///< Pinned, so that a reduction writes straight to it.
};

}  // namespace kiln::runtime
