#pragma once

#include <cstddef>
#include <span>

namespace kiln::backend {

/// Host memory that one queue copies from directly, where ordinary memory would first be copied by the driver.
class StagingBuffer {
 public:
  virtual ~StagingBuffer() = default;

  [[nodiscard]] virtual std::span<const std::byte> bytes() const = 0;
  /// Replaces all its bytes, unless a copy from them is still queued. It never waits.
  [[nodiscard]] virtual bool try_fill(const std::byte* from) = 0;
  /// Call it after giving the queue a copy from here.
  virtual void note_queued() = 0;
};

}  // namespace kiln::backend
