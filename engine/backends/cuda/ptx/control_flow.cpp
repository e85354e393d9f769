#include "engine/backends/cuda/ptx/control_flow.hpp"

#include <algorithm>
#include <utility>

namespace kiln::cuda::ptx {
namespace {

constexpr Index max_loop_depth = 64;

/// Returns the basic blocks in the order of the text, with an empty one before and after. `ret` leads to the last.
std::vector<Block> split_into_blocks(const Code& code) {
  const Index size = count(code.instructions);
  std::vector<bool> starts(size + 1);
  starts[0] = starts[size] = true;
  for (Index i = 0; i < size; ++i) {
    const Instruction& in = code.instructions[i];
    if (in.op != Op::branch && (in.op != Op::stop || in.guarded)) continue;
    starts[i + 1] = true;
    for (const Operand& target : code.inputs(in)) {
      if (target.kind == Operand::Kind::label) starts[target.id] = true;
    }
  }

  std::vector<Block> blocks(1);
  std::vector<Index> block_at(size + 1);
  for (Index i = 0; i <= size; ++i) {
    if (starts[i]) blocks.emplace_back().begin = i;
    blocks.back().end = std::min(i + 1, size);
    block_at[i] = count(blocks) - 1;
  }

  const auto stops = [&](Index i) {
    return i < size && code.instructions[i].op == Op::stop && !code.instructions[i].guarded;
  };
  blocks.front().successors = {1};
  for (Block& block : std::span(blocks).subspan(1, blocks.size() - 2)) {
    const auto link = [&](Index target) {
      if (!stops(target)) block.successors.push_back(block_at[target]);
    };
    const Instruction& last = code.instructions[block.end - 1];
    if (last.guarded || (last.op != Op::branch && last.op != Op::stop)) link(block.end);
    for (const Operand& target : code.inputs(last)) {
      if (last.op == Op::branch && target.kind == Operand::Kind::label) link(target.id);
    }
    std::ranges::sort(block.successors);
    block.successors.erase(std::unique(block.successors.begin(), block.successors.end()), block.successors.end());
  }
  return blocks;
}

std::vector<Block> in_reverse_postorder(std::vector<Block> blocks) {
  std::vector<Index> postorder;
  std::vector<Index> position(blocks.size(), none);
  std::vector<std::pair<Index, Index>> path{{0, 0}};
  while (!path.empty()) {
    auto& [block, visited] = path.back();
    if (visited == count(blocks[block].successors)) {
      position[block] = count(postorder);
      postorder.push_back(block);
      path.pop_back();
    } else if (const Index next = blocks[block].successors[visited++]; position[next] == none) {
      position[next] = 0;
      path.emplace_back(next, 0);
    }
  }

  std::vector<Block> ordered(postorder.size());
  for (Index b = count(ordered); b-- > 0;) ordered[b] = std::move(blocks[postorder[ordered.size() - 1 - b]]);
  for (Index b = 0; b < count(ordered); ++b) {
    for (Index& next : ordered[b].successors) {
      next = count(ordered) - 1 - position[next];
      ordered[next].predecessors.push_back(b);
    }
  }
  return ordered;
}

Index common_dominator(const std::vector<Block>& blocks, Index a, Index b, Budget& budget) {
  while (a != b) {
    budget.spend();
    Index& later = a > b ? a : b;
    later = blocks[later].dominator;
  }
  return a;
}

/// Finds the dominator tree by iterating to a fixed point, and then the dominance frontiers.
void find_dominators(std::vector<Block>& blocks, Budget& budget) {
  for (bool first_pass = true, changed = true; changed; first_pass = false) {
    changed = first_pass;
    budget.spend(blocks.size());
    for (Index b = 1; b < count(blocks); ++b) {
      Index dominator = none;
      // Taking the latest predecessor first climbs a long chain of early exits only once.
      for (Index i = count(blocks[b].predecessors); i-- > 0;) {
        const Index from = blocks[b].predecessors[i];
        if (first_pass && from >= b) continue;
        dominator = dominator == none ? from : common_dominator(blocks, dominator, from, budget);
      }
      changed |= std::exchange(blocks[b].dominator, dominator) != dominator;
    }
  }
  for (Index b = 1; b < count(blocks); ++b) {
    blocks[blocks[b].dominator].dominated.push_back(b);
    for (Index from : blocks[b].predecessors) {
      for (; from != blocks[b].dominator; from = blocks[from].dominator) {
        std::vector<Index>& frontier = blocks[from].frontier;
        if (!frontier.empty() && frontier.back() == b) break;
        budget.spend();
        frontier.push_back(b);
      }
    }
  }
}

/// Finds the natural loops, inner ones first. Each takes the blocks that can reach its back edges.
void find_loops(ControlFlow& flow, Budget& budget) {
  auto& [blocks, loops, irreducible] = flow;
  loops.emplace_back();
  std::vector<Index> pending;
  for (Index header = count(blocks); header-- > 1;) {
    for (const Index from : blocks[header].predecessors) {
      if (from < header) continue;
      if (common_dominator(blocks, from, header, budget) == header) {
        pending.push_back(from);
      } else {
        irreducible = true;
      }
    }
    if (pending.empty()) continue;
    const Index loop = blocks[header].loop = count(loops);
    loops.emplace_back().header = header;
    while (!pending.empty()) {
      Index b = pending.back();
      pending.pop_back();
      Index inner = blocks[b].loop;
      for (; loops[inner].parent != 0; inner = loops[inner].parent) budget.spend();
      if (inner == loop) continue;
      if (inner == 0) {
        blocks[b].loop = loop;
      } else {
        loops[inner].parent = loop;
        b = loops[inner].header;
      }
      pending.insert(pending.end(), blocks[b].predecessors.begin(), blocks[b].predecessors.end());
    }
  }
  for (Index loop = count(loops); loop-- > 1;) {
    loops[loop].depth = loops[loops[loop].parent].depth + 1;
    require(loops[loop].depth < max_loop_depth);
  }
}

void find_exits(ControlFlow& flow) {
  for (Index b = count(flow.blocks); b-- > 0;) {
    Block& block = flow.blocks[b];
    for (const Index next : block.successors) {
      Index loop = block.loop;
      for (; !flow.contains(loop, next); loop = flow.loops[loop].parent) flow.loops[loop].exits.push_back(next);
      block.min_exit_depth = std::min(block.min_exit_depth, flow.loops[loop].depth);
    }
    Index& above = flow.blocks[block.dominator].min_exit_depth;
    above = std::min(above, block.min_exit_depth);
  }
}

}  // namespace

ControlFlow::ControlFlow(const Code& code, Budget& budget) : blocks(in_reverse_postorder(split_into_blocks(code))) {
  find_dominators(blocks, budget);
  find_loops(*this, budget);
  find_exits(*this);
}

bool ControlFlow::contains(Index loop, Index block) const {
  Index inner = blocks[block].loop;
  while (loops[inner].depth > loops[loop].depth) inner = loops[inner].parent;
  return inner == loop;
}

}  // namespace kiln::cuda::ptx
