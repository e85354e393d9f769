#include "engine/support/process/mutex.hpp"

#include <kiln/error.hpp>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kiln {

void Mutex::require_living_holder() const {
  const std::uint32_t holder = word_.load(std::memory_order_relaxed) & ~awaited;
  if (holder == 0 || holder == held_here()) return;
  throw Error(
      "this process was forked while another thread was inside kiln, and can't use what that thread was using. Make "
      "a new engine, or fork when no other thread launches or compiles");
}

void Mutex::wait_and_lock() {
  require_living_holder();
  const std::uint32_t held_and_awaited = held_here() | awaited;
  while (word_.exchange(held_and_awaited, std::memory_order_acquire) != 0)
    ::syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, held_and_awaited, nullptr);
}

void Mutex::wake_one() noexcept { ::syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace kiln
