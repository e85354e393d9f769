#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

// A child of fork() has only the thread that forked. What another thread had locked stays locked, and half changed.
namespace kiln {

namespace detail {
inline constinit std::atomic<std::uint32_t> forks_since_load = 0;
}

/// One more in a forked child than in its parent.
[[nodiscard]] inline std::uint32_t fork_generation() noexcept {
  return detail::forks_since_load.load(std::memory_order_relaxed);
}

/// Makes a fork on another thread wait, for half a minute at most. For work that the child couldn't even exit
/// from if it were cut off, such as opening a library.
class ForkDelay {
 public:
  ForkDelay() noexcept;
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// Like make_shared, but a forked child never destroys the object, since it may have been caught half changed.
template <class T, class... Arguments>
[[nodiscard]] std::shared_ptr<T> make_process_owned(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [made_in = fork_generation()](T* object) {
            if (made_in == fork_generation()) delete object;
          }};
}

}  // namespace kiln
