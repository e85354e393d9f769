#include "engine/backends/cuda/ptx/reconvergence.hpp"

#include <map>
#include <utility>

namespace kiln::cuda::ptx {

Reconvergence::Reconvergence(const SsaFunction& function, Budget& budget)
    : function_(function),
      budget_(budget),
      blocks_(function.flow.blocks.size()),
      divergent_loops_(function.flow.loops.size()) {}

std::vector<Index> Reconvergence::mark_divergent_branch(Index block) {
  const ControlFlow& flow = function_.flow;
  std::span<const Index> starts = flow.blocks[block].successors;
  if (starts.size() < 2 || joins_anywhere_ || std::exchange(blocks_[block].divergent_branch, true)) return {};
  if (flow.irreducible) {
    joins_anywhere_ = true;
    for (Index b = 0; b < count(blocks_); ++b) revisit(b);
  } else {
    Index loop = flow.blocks[block].loop;
    for (; follow(loop, starts) && !divergent_loops_[loop]; loop = flow.loops[loop].parent) {
      divergent_loops_[loop] = true;
      mark_partial(flow.loops[loop].header, loop);
      to_revisit_.insert(to_revisit_.end(), function_.readers_after[loop].begin(), function_.readers_after[loop].end());
      starts = flow.loops[loop].exits;
    }
  }
  return std::exchange(to_revisit_, {});
}

bool Reconvergence::leaves_divergent_loop(Index from, Index to) const {
  const ControlFlow& flow = function_.flow;
  for (Index loop = flow.blocks[from].loop; !flow.contains(loop, to); loop = flow.loops[loop].parent) {
    if (divergent_loops_[loop]) return true;
  }
  return false;
}

// A group that enters a block alone stays alone in every block that this one dominates, so it skips straight to the
// dominance frontier.
bool Reconvergence::follow(Index loop, std::span<const Index> starts) {
  const ControlFlow& flow = function_.flow;
  const Loop& around = flow.loops[loop];
  std::map<Index, Index> group_at;
  Index groups = 0;
  Index repeating = none;
  bool leaves = false;
  const auto arrive = [&](Index block, Index group) {
    budget_.spend();
    if (!flow.contains(loop, block)) {
      leaves = true;
    } else if (block == around.header) {
      if (repeating != none && repeating != group) mark_join(block, true);
      repeating = group;
    } else if (Index& present = group_at.try_emplace(block, group).first->second; present != group) {
      mark_join(block, false);
      present = groups++;
    }
  };

  for (const Index start : starts) arrive(start, groups++);
  while (group_at.size() > (leaves || repeating != none ? 0U : 1U)) {
    const auto [block, group] = *group_at.begin();
    group_at.erase(group_at.begin());
    leaves |= flow.blocks[block].min_exit_depth < around.depth;
    for (const Index next : flow.blocks[block].frontier) {
      if (next == block) continue;
      mark_partial(block, loop);
      arrive(next, group);
    }
  }
  return leaves;
}

void Reconvergence::mark_join(Index block, bool back_edges) {
  if (!std::exchange(back_edges ? blocks_[block].joins_back_edges : blocks_[block].joins_forward_edges, true))
    revisit(block);
}

void Reconvergence::mark_partial(Index root, Index loop) {
  const ControlFlow& flow = function_.flow;
  const Index depth = flow.loops[loop].depth;
  for (std::vector<Index> pending{root}; !pending.empty();) {
    const Index block = pending.back();
    pending.pop_back();
    if (blocks_[block].partial_depth <= depth || !flow.contains(loop, block)) continue;
    if (std::exchange(blocks_[block].partial_depth, depth) == none) revisit(block);
    pending.insert(pending.end(), flow.blocks[block].dominated.begin(), flow.blocks[block].dominated.end());
  }
}

void Reconvergence::revisit(Index block) {
  for (Index i = function_.flow.blocks[block].begin; i < function_.flow.blocks[block].end; ++i)
    to_revisit_.push_back(i);
}

}  // namespace kiln::cuda::ptx
