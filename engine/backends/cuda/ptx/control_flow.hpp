#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

struct Block {
  Index begin = 0;  ///< Its instructions.
  Index end = 0;
  std::vector<Index> successors;
  std::vector<Index> predecessors;  ///< Ascending.
  Index dominator = 0;              ///< The immediate one.
  std::vector<Index> dominated;     ///< Its children in the dominator tree.
  std::vector<Index> frontier;      ///< Where its dominance ends.
  Index loop = 0;                   ///< The innermost.
  Index shallowest = none;          ///< The least depth of loop that an edge from a block that it dominates stays in.
};

struct Loop {
  Index header = 0;
  Index parent = 0;
  Index depth = 0;
  std::vector<Index> exits;  ///< The target of each edge that leaves.
};

/// A function's reachable blocks in reverse postorder, so that only a loop's back edge leads to an earlier one.
/// An edge on which the thread just ends is left out: those that remain don't disagree because others have gone.
struct ControlFlow {
  ControlFlow(const Code& code, Budget& budget);

  [[nodiscard]] bool contains(Index loop, Index block) const;

  std::vector<Block> blocks;
  std::vector<Loop> loops;   ///< The first stands for the whole function.
  bool irreducible = false;  ///< Some cycle has two ways in, and is missing from `loops`.
};

}  // namespace kiln::cuda::ptx
