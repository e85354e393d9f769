#pragma once

#include <functional>

#include "engine/support/floating_point.hpp"
#include "engine/support/process/exit.hpp"
#include "engine/support/process/fork.hpp"
#include "engine/support/process/thread_state.hpp"

namespace kiln {

/// Hold one of these during each call into a compiler's library in this process, whose locks and statics kiln can't
/// see. It makes fork and exit wait. The constructor throws Error in a child that was forked during such a call.
class ToolchainCall {
 public:
  ToolchainCall();
  ~ToolchainCall();

  /// Whether this process was forked while a thread was inside a compiler's library, which leaves it unusable.
  [[nodiscard]] static bool is_lost_to_fork() noexcept;

  /// Runs a compile within such a call, on a compiler thread. Throws Error once exit has begun, since a compile needs
  /// the library's statics. Opening the library, and linking or unloading code, don't.
  static void compile(const std::function<void()>& task);

 private:
  Uninterrupted uninterrupted_;
  DefaultFloatingPoint floating_point_;
  ExitDelay exit_delay_{ExitDelay::Kind::until_done};
  /// The libraries' destructors take locks that a compile holds, so a child forked during one could hang in exit.
  ForkDelay fork_delay_;
};

}  // namespace kiln
