#pragma once

#include <cstdint>

#include "engine/support/process/exit.hpp"
#include "engine/support/process/fork.hpp"

namespace kiln {

/// Hold one of these during each call into a compiler's library, whose locks and statics kiln can't see. It makes fork
/// and exit wait. The constructor throws Error if the call could hang or crash: in a child that was forked during
/// such a call, or for a compile after exit has begun.
class ToolchainCall {
 public:
  enum class Library : std::uint8_t { llvm, nvrtc };
  enum class Work : std::uint8_t {
    compile,
    load,  ///< Opening the library, or linking or unloading code. These need none of the library's statics.
  };

  ToolchainCall(Library library, Work work);
  ~ToolchainCall();

  /// Whether this process was forked while a thread was inside the library, which leaves it unusable.
  [[nodiscard]] static bool is_lost_to_fork(Library library) noexcept;

 private:
  Library library_;
  ExitDelay exit_delay_{ExitDelay::Kind::until_done};
  /// Both libraries' destructors take locks that a compile holds, so a child forked during one could hang in exit.
  ForkDelay fork_delay_;
};

}  // namespace kiln
