#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/ssa.hpp"

namespace kiln::cuda::ptx {

/// Where the threads that part at a function's thread-dependent branches meet again, and what only some of them run.
class Reconvergence {
 public:
  Reconvergence(const SsaFunction& function, Budget& budget);

  /// Notes that threads may disagree on the branch that ends `block`. Returns the instructions that this bears on.
  [[nodiscard]] std::vector<Index> split_at(Index block);

  /// Whether threads may arrive together by different edges: back edges if `from_behind`, or else the others.
  [[nodiscard]] bool meet_at(Index block, bool from_behind) const {
    return tangled_ || (from_behind ? blocks_[block].meet_from_behind : blocks_[block].meet);
  }
  /// Whether a thread that ran the block may later meet one that didn't, or did so less often.
  [[nodiscard]] bool partial(Index block) const { return tangled_ || blocks_[block].partial_depth != none; }
  /// Whether threads part in an irreducible function, and so may meet anywhere, in any iteration.
  [[nodiscard]] bool tangled() const { return tangled_; }
  /// Whether the way between two blocks leaves a loop that threads leave in different iterations.
  [[nodiscard]] bool staggered(Index from, Index to) const;

 private:
  struct BlockState {
    bool split = false;
    bool meet = false;
    bool meet_from_behind = false;
    Index partial_depth = none;  ///< Of the outermost loop within which all that it dominates is marked.
  };

  /// Follows one group of threads from each of `starts` until all have met. Returns whether some leave the loop first.
  bool follow(Index loop, std::span<const Index> starts);
  void mark_meeting(Index block, bool from_behind);
  void mark_partial(Index root, Index loop);
  void touch(Index block);

  const SsaFunction& function_;
  Budget& budget_;
  std::vector<BlockState> blocks_;
  std::vector<bool> staggered_loops_;
  bool tangled_ = false;
  std::vector<Index> touched_;
};

}  // namespace kiln::cuda::ptx
