#pragma once

#include <cstddef>
#include <span>

namespace kiln::backend {

/// Pinned host memory that one queue copies from directly. The driver would copy ordinary memory a second time.
class StagingBuffer {
 public:
  virtual ~StagingBuffer() = default;

  [[nodiscard]] virtual std::span<const std::byte> bytes() const = 0;
  /// Replaces all its bytes, or returns false if a copy from them is still queued. It never waits.
  [[nodiscard]] virtual bool try_fill(const std::byte* from) = 0;
  /// Call it after giving the queue a copy from here.
  virtual void note_queued() = 0;
};

}  // namespace kiln::backend
