#include "engine/cpu/fork_watch.hpp"

#include <atomic>
#include <cstdint>
#include <limits>

#include "engine/support/exit.hpp"
#include "engine/support/fork.hpp"

namespace kiln::cpu {

bool may_use_workers() noexcept {
  constexpr std::uint32_t never = std::numeric_limits<std::uint32_t>::max();
  static constinit std::atomic<std::uint32_t> started_in = never;
  if (started_in == never) started_in = fork_generation();
  return started_in == fork_generation() && !is_exiting();
}

}  // namespace kiln::cpu
