#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <mutex>

#include "engine/support/process/fork.hpp"

namespace kiln {

/// A mutex that knows which process locked it. In a forked child, where std::mutex would wait for ever for a thread
/// that is gone, `lock` throws.
class Mutex {
 public:
  [[nodiscard]] bool try_lock() noexcept {
    std::uint32_t unlocked = 0;
    return word_.compare_exchange_strong(unlocked, held_here(), std::memory_order_acquire, std::memory_order_relaxed);
  }
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait_and_lock();
  }
  void unlock() noexcept {
    if ((word_.exchange(0, std::memory_order_release) & awaited) != 0) [[unlikely]]
      wake_one();
  }

  /// Throws Error if it has been locked since before a fork.
  void require_living_holder() const;

 private:
  static constexpr std::uint32_t awaited = 1;

  [[nodiscard]] static std::uint32_t held_here() noexcept { return 2 * (fork_generation() + 1); }
  void wait_and_lock();
  void wake_one() noexcept;

  std::atomic<std::uint32_t> word_ = 0;
};

/// Locks what all engines share. A fork waits for it, so that a child's own engines find it free.
class ProcessLock {
 public:
  explicit ProcessLock(Mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::lock_guard<Mutex> lock_;
};

/// In place of a function's static object, for use with `static constinit`. It is never destroyed, so it serves a
/// host's destructors, and a fork while it is being made leaves no child waiting.
template <class T>
class NoDestructor {
 public:
  [[nodiscard]] T& get(const std::invocable auto& make) {
    if (T* made = if_made()) [[likely]]
      return *made;
    const ProcessLock lock(mutex_);
    if (if_made() == nullptr) object_.store(new T(make()), std::memory_order_release);
    return *if_made();
  }
  [[nodiscard]] T& get() {
    return get([] { return T(); });
  }
  [[nodiscard]] T* if_made() const noexcept { return object_.load(std::memory_order_acquire); }

 private:
  Mutex mutex_;
  std::atomic<T*> object_ = nullptr;
};

}  // namespace kiln
