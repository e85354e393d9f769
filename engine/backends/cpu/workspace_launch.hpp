#pragma once

#include <kiln/range.hpp>

#include "engine/backends/cpu/invocation.hpp"
#include "engine/backends/workspace.hpp"
#include "engine/backends/workspace_abi.hpp"

namespace kiln::cpu {

/// A launch's lent storage, and how it must be cut up for that.
class WorkspaceLaunch {
 public:
  /// `threads` is the most that may work on it at once.
  WorkspaceLaunch(const Range& range, const backend::WorkspaceRequest& request, int threads);

  /// For `__kiln_launch::work`.
  [[nodiscard]] unsigned char* work() { return reinterpret_cast<unsigned char*>(&lent_); }
  [[nodiscard]] const Invocation::Units& units() const { return units_; }

 private:
  /// As __kiln_storage in prelude/lending.hpp.
  struct Lent {
    __kiln_workspace request;
    __kiln_results results;
    unsigned char* memory;
  };

  Lent lent_{};
  Invocation::Units units_;
};

}  // namespace kiln::cpu
