#pragma once

#include <kiln/range.hpp>

#include <atomic>
#include <limits>

#include "engine/backends/cpu/invocation.hpp"
#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

/// Shares out one kernel's launches among threads. The count of iterations doesn't say whether waking workers
/// pays, so it goes by the time that the kernel's last launch took.
class Scheduler {
 public:
  /// With `fixed_cuts`, a range is cut at the same places however it is then shared out.
  Scheduler(const Plugin& plugin, bool fixed_cuts);

  void run(Invocation& invocation, index iterations);
  /// A bound on the slots of a launch from this thread.
  [[nodiscard]] int slots() const;

 private:
  const Plugin& plugin_;
  bool fixed_cuts_;
  index most_pieces_;
  std::atomic<double> nanoseconds_each_{std::numeric_limits<double>::infinity()};
};

}  // namespace kiln::cpu
