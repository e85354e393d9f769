#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <mutex>

#include "engine/support/process/fork.hpp"

namespace kiln {

/// A mutex that knows which process locked it. If it was locked before a fork, `lock` throws in the child, where a
/// std::mutex would wait for ever for a thread that is gone.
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

  /// Throws Error if the mutex was locked before this process was forked, and is still locked.
  void require_living_holder() const;

 private:
  static constexpr std::uint32_t awaited = 1;

  [[nodiscard]] static std::uint32_t held_here() noexcept { return 2 * (fork_generation() + 1); }
  void wait_and_lock();
  void wake_one() noexcept;

  std::atomic<std::uint32_t> word_ = 0;  ///< 0 if unlocked. Otherwise `held_here()`, plus `awaited` if threads wait.
};

/// Locks a mutex that all engines use. A fork waits for its release, so that the child's new engines find it free.
class ProcessLock {
 public:
  explicit ProcessLock(Mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::lock_guard<Mutex> lock_;
};

/// An object that is made at first use and never destroyed, so the host's destructors can still use it. Declare it
/// `static constinit`. Unlike a function's static, it can't hang a child that is forked while it is being made.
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
