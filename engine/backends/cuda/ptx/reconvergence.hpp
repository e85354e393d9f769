#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/ssa.hpp"

namespace kiln::cuda::ptx {

/// Tracks the effects of a function's divergent branches, at which the threads of a warp go different ways. It finds
/// the blocks where they join again, the blocks that only some of them run, and the loops that they leave at different
/// times.
class Reconvergence {
 public:
  Reconvergence(const SsaFunction& function, Budget& budget);

  /// Notes that threads may disagree on the branch that ends `block`. Returns the instructions to evaluate again.
  [[nodiscard]] std::vector<Index> mark_divergent_branch(Index block);

  /// Whether threads may reach the block together by different back edges, or else by different forward edges.
  [[nodiscard]] bool joins_at(Index block, bool back_edges) const {
    return joins_anywhere_ || (back_edges ? blocks_[block].joins_back_edges : blocks_[block].joins_forward_edges);
  }
  /// Whether a thread that ran the block may later meet one that didn't, or did so less often.
  [[nodiscard]] bool partial(Index block) const { return joins_anywhere_ || blocks_[block].partial_depth != none; }
  /// Whether an irreducible function has a divergent branch. Threads may then join at any block, in any iteration.
  [[nodiscard]] bool joins_anywhere() const { return joins_anywhere_; }
  /// Whether going from one block to the other exits a loop that threads leave in different iterations.
  [[nodiscard]] bool leaves_divergent_loop(Index from, Index to) const;

 private:
  struct BlockState {
    bool divergent_branch = false;
    bool joins_forward_edges = false;
    bool joins_back_edges = false;
    Index partial_depth = none;  ///< The depth of the outermost loop in which all blocks that it dominates are partial.
  };

  /// Follows one group of threads from each of `starts` until all have joined. Returns whether some leave the loop
  /// first.
  bool follow(Index loop, std::span<const Index> starts);
  void mark_join(Index block, bool back_edges);
  void mark_partial(Index root, Index loop);
  void revisit(Index block);

  const SsaFunction& function_;
  Budget& budget_;
  std::vector<BlockState> blocks_;
  std::vector<bool> divergent_loops_;
  bool joins_anywhere_ = false;
  std::vector<Index> to_revisit_;
};

}  // namespace kiln::cuda::ptx
