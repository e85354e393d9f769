#include "engine/support/process/fork.hpp"

#include <pthread.h>

#include "engine/support/process/polling.hpp"

namespace kiln {
namespace {

/// The wait needs a limit, since before glibc 2.36 a library that is being opened can itself wait for the fork.
constexpr std::chrono::seconds longest_fork_delay{30};

constinit std::atomic<int> forks_waiting = 0;
constinit std::atomic<int> threads_delaying_fork = 0;
constinit thread_local int own_fork_delays = 0;

void before_fork() {
  ++forks_waiting;
  if (own_fork_delays == 0) poll_until([] { return threads_delaying_fork == 0; }, longest_fork_delay);
}

void after_fork_in_parent() { --forks_waiting; }

void after_fork_in_child() {
  ++detail::forks_since_load;
  forks_waiting = 0;
  threads_delaying_fork = own_fork_delays == 0 ? 0 : 1;
}

[[maybe_unused]] const int watching_forks = ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

ForkDelay::ForkDelay() noexcept {
  if (own_fork_delays++ != 0) return;
  for (++threads_delaying_fork; forks_waiting != 0; ++threads_delaying_fork) {
    --threads_delaying_fork;
    poll_until([] { return forks_waiting == 0; });
  }
}

ForkDelay::~ForkDelay() {
  if (--own_fork_delays == 0) --threads_delaying_fork;
}

}  // namespace kiln
