#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// A basic block.
struct Block {
  Index begin = 0;  ///< Its instructions are those from `begin` up to `end`.
  Index end = 0;
  std::vector<Index> successors;
  std::vector<Index> predecessors;  ///< Ascending.
  Index dominator = 0;              ///< Its immediate dominator.
  std::vector<Index> dominated;     ///< Its children in the dominator tree.
  std::vector<Index> frontier;      ///< Its dominance frontier.
  Index loop = 0;                   ///< The innermost loop that holds it.
  /// The lowest loop depth that any edge drops to, of the edges out of the blocks that it dominates.
  Index min_exit_depth = none;
};

/// A natural loop.
struct Loop {
  Index header = 0;
  Index parent = 0;
  Index depth = 0;
  std::vector<Index> exits;  ///< The target of each edge that leaves it.
};

/// A function's control-flow graph. It has the reachable blocks in reverse postorder, so only a back edge leads to an
/// earlier block. Edges on which the thread ends are left out, since threads that exit can't make the rest disagree.
struct ControlFlow {
  ControlFlow(const Code& code, Budget& budget);

  /// Whether the block is in the loop, or in one nested in it.
  [[nodiscard]] bool contains(Index loop, Index block) const;

  std::vector<Block> blocks;
  std::vector<Loop> loops;   ///< The first stands for the whole function.
  bool irreducible = false;  ///< Some cycle can be entered at two blocks, and so is missing from `loops`.
};

}  // namespace kiln::cuda::ptx
