#pragma once

#include <cstdint>
#include <optional>

#include "engine/support/exit.hpp"
#include "engine/support/fork.hpp"

namespace kiln {

/// Marks a call into a compiler's library, whose locks and statics kiln can't see. Throws Error where that call could
/// hang or crash: in the child of a fork that caught a thread in there, and for a compile once the process exits.
class ToolchainCall {
 public:
  enum class Library : std::uint8_t { llvm, nvrtc };
  enum class Work : std::uint8_t {
    compile,  ///< Long, so a fork waits for it only where it must.
    load,     ///< Opening the library, or linking or dropping code. It needs none of the library's statics.
  };

  ToolchainCall(Library library, Work work);
  ToolchainCall(const ToolchainCall&) = delete;
  ToolchainCall& operator=(const ToolchainCall&) = delete;
  ~ToolchainCall();

  [[nodiscard]] static bool is_lost_to_fork(Library library) noexcept;

 private:
  Library library_;
  ExitDelay exit_delay_{ExitDelay::Kind::until_done};
  std::optional<ForkDelay> fork_delay_;
};

}  // namespace kiln
