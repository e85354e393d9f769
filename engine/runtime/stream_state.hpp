#pragma once

#include <memory>
#include <unordered_map>

#include "engine/runtime/device_state.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {
class LaunchCache;
}

namespace kiln::detail {

class KernelState;

/// What a Stream handle points to: a back end's queue, and a launch cache for each kernel that was launched on it.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  StreamState(runtime::Hardware hardware, std::shared_ptr<backend::Queue> queue);
  ~StreamState();

  [[nodiscard]] const runtime::Hardware& hardware() const { return hardware_; }
  [[nodiscard]] backend::Queue& queue() const { return *queue_; }

  /// The launch cache lives for as long as both the kernel and the stream do.
  [[nodiscard]] runtime::LaunchCache& launch_cache_of(KernelState& kernel);
  void forget(const KernelState& kernel);

 private:
  runtime::Hardware hardware_;
  std::shared_ptr<backend::Queue> queue_;
  Mutex mutex_;
  std::unordered_map<const KernelState*, std::unique_ptr<runtime::LaunchCache>> launch_caches_;
};

}  // namespace kiln::detail
