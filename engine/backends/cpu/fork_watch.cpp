#include "engine/backends/cpu/fork_watch.hpp"

#include <pthread.h>

#include <bitset>
#include <climits>
#include <cstdint>
#include <cstdlib>

#include "engine/support/floating_point.hpp"
#include "engine/support/process/exit.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::cpu {
namespace {

using ThreadKeys = std::bitset<PTHREAD_KEYS_MAX>;

struct Workers {
  std::uint32_t started_in = 0;  ///< The `fork_generation()` of the process that started them.
  ThreadKeys keys;               ///< The pthread keys under which oneTBB keeps a thread's state.
};

constinit NoDestructor<Workers> workers;

[[nodiscard]] ThreadKeys keys_with_values() {
  ThreadKeys keys;
  for (pthread_key_t key = 0; key < keys.size(); ++key) keys[key] = ::pthread_getspecific(key) != nullptr;
  return keys;
}

/// At exit, if oneTBB knows the exiting thread, it wakes its workers through objects on their stacks. In a forked child
/// those stacks are reused, so that would crash. oneTBB has no call to forget a thread, so this clears its keys.
void hide_from_tbb_in_child() {
  const Workers* started = workers.if_made();
  if (started == nullptr || started->started_in == fork_generation()) return;
  for (pthread_key_t key = 0; key < started->keys.size(); ++key) {
    if (started->keys[key]) ::pthread_setspecific(key, nullptr);
  }
}

[[nodiscard]] Workers start_workers(const Plugin& plugin) {
  struct NoPieces final : Pieces {
    void run(std::int64_t /*first*/, std::int64_t /*last*/, int /*slot*/) noexcept override {}
  } nothing;
  const SavedFloatingPoint floating_point;
  const ThreadKeys before = keys_with_values();
  plugin.run_parallel(nothing, 0, 0);
  (void)std::atexit(hide_from_tbb_in_child);
  return {fork_generation(), keys_with_values() & ~before};
}

}  // namespace

bool may_use_workers(const Plugin& plugin) {
  return !is_exiting() && workers.get([&] { return start_workers(plugin); }).started_in == fork_generation();
}

}  // namespace kiln::cpu
