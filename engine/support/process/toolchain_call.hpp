#pragma once

#include <cstdint>

#include "engine/support/process/exit.hpp"
#include "engine/support/process/fork.hpp"

namespace kiln {

/// Marks a call into a compiler's library, whose locks and statics kiln can't see. Throws Error where that call could
/// hang or crash: in the child of a fork that gave up waiting for one, and for a compile once the process exits.
class ToolchainCall {
 public:
  enum class Library : std::uint8_t { llvm, nvrtc };
  enum class Work : std::uint8_t {
    compile,
    load,  ///< Opening the library, or linking or dropping code. It needs none of the library's statics.
  };

  ToolchainCall(Library library, Work work);
  ToolchainCall(const ToolchainCall&) = delete;
  ToolchainCall& operator=(const ToolchainCall&) = delete;
  ~ToolchainCall();

  [[nodiscard]] static bool is_lost_to_fork(Library library) noexcept;

 private:
  Library library_;
  ExitDelay exit_delay_{ExitDelay::Kind::until_done};
  /// Both libraries' destructors take locks that a compile holds, so a child forked during one could hang in exit.
  ForkDelay fork_delay_;
};

}  // namespace kiln
