#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/runtime/binding.hpp"
#include "engine/runtime/residency.hpp"
#include "engine/runtime/stream_state.hpp"

namespace kiln::runtime {

/// One kernel on one stream: the hot path. A launch with a known signature allocates nothing, and takes no lock that
/// another stream or kernel needs.
class Site {
 public:
  Site(detail::KernelState& kernel, detail::StreamState& stream) : kernel_(kernel), stream_(stream) {}

  void launch(const Range& range, detail::Arguments arguments);

 private:
  struct Route {
    backend::LaunchForm form;
    Binding binding;
    std::shared_ptr<Residency> residency;  ///< Shared by the routes to one variant.
  };
  struct Match {
    Route* route = nullptr;
    Resident* resident = nullptr;  ///< Null if none holds the walk's spill.
  };

  [[nodiscard]] Match match(const Range& range, std::span<const Word> words);
  [[nodiscard]] Route& add_route(const Range& range, std::span<const Word> words);

  detail::KernelState& kernel_;
  detail::StreamState& stream_;
  std::mutex mutex_;
  std::atomic<std::thread::id> walker_;
  closure::WalkBuffer walk_;
  std::vector<std::unique_ptr<Route>> routes_;  ///< The last used first.
};

}  // namespace kiln::runtime
