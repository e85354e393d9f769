#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

// A child of fork() has only the thread that forked. Whatever another thread had locked stays locked in the child,
// and may be half changed. These helpers let kiln notice a fork, or postpone one.
namespace kiln {

namespace detail {
inline constinit std::atomic<std::uint32_t> forks_since_load = 0;
}

/// Returns a number that is one higher in a forked child than in its parent.
[[nodiscard]] inline std::uint32_t fork_generation() noexcept {
  return detail::forks_since_load.load(std::memory_order_relaxed);
}

/// While this exists, a fork on another thread waits, for 30 seconds at most. Use it around work such as opening a
/// library: a child that was forked in the middle of that couldn't even exit.
class ForkDelay {
 public:
  ForkDelay() noexcept;
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// Works like make_shared, but a forked child never destroys the object, since it may be half changed there.
template <class T, class... Arguments>
[[nodiscard]] std::shared_ptr<T> make_process_owned(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [made_in = fork_generation()](T* object) {
            if (made_in == fork_generation()) delete object;
          }};
}

}  // namespace kiln
