#pragma once

#include <cstdint>

// exit() destroys the statics of LLVM, NVRTC, oneTBB and the host while other threads still run. So kiln has a handler
// that runs before all of those, and lets its work finish.
namespace kiln {

/// True once that handler has started. It isn't installed until there has been an ExitDelay.
[[nodiscard]] bool is_exiting() noexcept;

/// Makes an exit on another thread wait.
class ExitDelay {
 public:
  enum class Kind : std::uint8_t {
    until_done,  ///< For work that always ends by itself.
    brief,       ///< For work that might be waiting for the thread that exits.
  };

  explicit ExitDelay(Kind kind) noexcept;
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  /// False if the exit had already begun, and doesn't wait.
  [[nodiscard]] bool holds() const noexcept { return holds_; }

 private:
  Kind kind_;
  bool holds_;
};

/// Call on a thread of the host's that gives kiln work: if it exits, the handler runs before every other.
void watch_exit_of_this_thread() noexcept;
/// Puts the handler ahead of all statics made so far, for an exit by any other thread. Each call costs a few bytes.
void renew_exit_handler() noexcept;

/// Marks the calling thread as kiln's own, which never calls exit().
void mark_own_thread() noexcept;
/// Whether this is such a thread, and exit has stopped waiting for it. It must then leave the host's objects alone.
[[nodiscard]] bool is_left_behind() noexcept;

}  // namespace kiln
