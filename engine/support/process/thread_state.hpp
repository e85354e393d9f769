#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>

// Changes to the calling thread that last until the end of a scope.
namespace kiln {

/// Every signal but those of a crash.
[[nodiscard]] inline sigset_t asynchronous_signals() noexcept {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int crash : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) ::sigdelset(&signals, crash);
  return signals;
}

/// Blocks the asynchronous signals. A thread or a process that is started meanwhile keeps them blocked.
class BlockedSignals {
 public:
  BlockedSignals() noexcept {
    const sigset_t signals = asynchronous_signals();
    ::pthread_sigmask(SIG_SETMASK, &signals, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

/// Postpones the thread's cancellation, and restores errno. Hold one while another thread or process works for it.
class Uninterrupted {
 public:
  Uninterrupted() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() {
    ::pthread_setcancelstate(cancel_state_, nullptr);
    errno = error_;
  }

 private:
  int error_ = errno;
  int cancel_state_ = 0;
};

}  // namespace kiln
