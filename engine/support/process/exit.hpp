#pragma once

#include <cstdint>

// exit() destroys the statics of LLVM, NVRTC, oneTBB and the host while other threads still run. So kiln installs an
// exit handler that runs before those destructors, and waits for kiln's work to finish.
namespace kiln {

/// Whether the exit handler has started. The first ExitDelay installs that handler.
[[nodiscard]] bool is_exiting() noexcept;

/// While this exists, a call of exit() on another thread waits.
class ExitDelay {
 public:
  enum class Kind : std::uint8_t {
    until_done,  ///< Exit waits without a limit. Use it for work that always ends by itself.
    brief,       ///< Exit waits two seconds. Use it for work that might be waiting for the thread that exits.
  };

  explicit ExitDelay(Kind kind) noexcept;
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  /// Returns false if the exit had already begun, and so doesn't wait for this work.
  [[nodiscard]] bool holds() const noexcept { return holds_; }

 private:
  Kind kind_;
  bool holds_;
};

/// Call this on a host thread that gives kiln work. If that thread calls exit(), kiln's handler then runs first.
void watch_exit_of_this_thread() noexcept;
/// Registers the handler again, so that it runs before the destructors of all statics made so far, whichever thread
/// calls exit(). Each call costs a few bytes that are never freed.
void renew_exit_handler() noexcept;

/// Marks the calling thread as kiln's own, which never calls exit().
void mark_own_thread() noexcept;
/// Whether this is a kiln thread that exit() has stopped waiting for. It must then not use the host's objects.
[[nodiscard]] bool is_left_behind() noexcept;

}  // namespace kiln
