#pragma once

#include <kiln/range.hpp>

#include <array>
#include <atomic>
#include <optional>
#include <string_view>

#include "engine/backends/cpu/abi.hpp"
#include "engine/backends/cpu/signal_guard.hpp"

namespace kiln::cpu {

/// One launch of an entry point, shared by the threads that run it.
class Invocation {
 public:
  /// Stretches of iterations that one thread must run whole. `run` then counts in these.
  struct Units {
    index iterations = 0;
    index length = 0;        ///< 0 if there are none.
    index call_length = 0;   ///< The iterations of one call of the entry point.
    bool own_slots = false;  ///< A unit's number is its slot.
  };

  Invocation(__kiln_entry_function* entry, const __kiln_launch& launch, const void* params, const void* bank,
             const void* spill)
      : entry_(entry), launch_(launch), params_(params), bank_(bank), spill_(spill) {}

  /// Runs the iterations from `first` up to `last`. A failed check ends only its own.
  void run(index first, index last, int slot) noexcept;

  /// From now on a hardware fault ends only the stretch of iterations that it is in. A SignalGuard must exist.
  void catch_faults() { catches_faults_ = true; }

  /// Returns how many there are.
  [[nodiscard]] index run_in(const Units& units);
  /// Combines a reduction's partial results.
  void finish() noexcept { run_iterations(-1, 0, 0); }

  /// The iterations of the inner loop.
  [[nodiscard]] index row_length() const { return units_.length == 0 ? launch_.extent[0] : 1; }
  /// The text of the first check that failed. Ask once every thread is done.
  [[nodiscard]] std::optional<std::string_view> failure() const {
    return failed_ && !fault_ ? std::optional<std::string_view>(failure_.data()) : std::nullopt;
  }
  /// The number of its iteration.
  [[nodiscard]] index failed_iteration() const { return failed_iteration_; }
  /// Set instead of `failure`, if it came first.
  [[nodiscard]] const std::optional<HardwareFault>& fault() const { return fault_; }

 private:
  struct Worker;
  void run_iterations(index first, index last, int slot) noexcept;
  void call_entry(index first, index last, int slot) noexcept;
  [[noreturn]] static void stop(__kiln_worker* worker, const char* text, long iteration);

  __kiln_entry_function* entry_;
  __kiln_launch launch_;
  Units units_;
  const void* params_;
  const void* bank_;
  const void* spill_;
  bool catches_faults_ = false;
  std::atomic<bool> failed_{false};
  index failed_iteration_ = 0;
  std::optional<HardwareFault> fault_;
  std::array<char, 512> failure_;  // A copy, since the text may be on the stack of the kernel.
};

}  // namespace kiln::cpu
