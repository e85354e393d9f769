#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "engine/backends/cuda/abi.hpp"

namespace kiln::cuda {

class Context;

/// Carries a failed `kiln::check` to the host without a trap, so the context stays usable. A context whose kernels
/// check nothing never opens it.
class FaultChannel {
 public:
  explicit FaultChannel(Context& context) : context_(context) {}

  /// Returns the FaultSink for a module of this kernel. The context must be current.
  [[nodiscard]] FaultSink sink_for(const std::string& kernel);
  /// Throws for the first check that failed since the last call. Call it after a wait.
  void throw_if_failed();

  [[nodiscard]] bool is_open() const { return report_ != nullptr; }
  /// Frees its memory. The context must be current and idle.
  void close();

 private:
  void clear_claim();

  Context& context_;
  std::mutex mutex_;
  std::atomic<FaultReport*> report_ = nullptr;
  std::uint32_t* claim_ = nullptr;
  std::vector<std::string> kernels_;
};

}  // namespace kiln::cuda
