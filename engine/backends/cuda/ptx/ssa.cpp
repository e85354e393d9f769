#include "engine/backends/cuda/ptx/ssa.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln::cuda::ptx {
namespace {

/// A block that assigns a register, or reads the value that it had on entry.
struct Mention {
  Index reg;
  Index block;
  bool assigns;
};

/// Sorted by register, then in the order of the code. Those that live within one block are left out.
std::vector<Mention> find_mentions(const Function& function, const ControlFlow& flow) {
  const Code& code = function.code;
  std::vector<Mention> mentions;
  std::vector<Index> assigned_in(function.registers, none);
  std::vector<bool> crosses_blocks(function.registers);
  for (Index b = 0; b < count(flow.blocks); ++b) {
    for (Index i = flow.blocks[b].begin; i < flow.blocks[b].end; ++i) {
      for (const Operand& read : code.reads(code.instructions[i])) {
        if (!read.is_reg() || assigned_in[read.id] == b) continue;
        crosses_blocks[read.id] = true;
        mentions.push_back({read.id, b, false});
      }
      for (const Operand& result : code.results(code.instructions[i])) {
        if (result.is_reg() && std::exchange(assigned_in[result.id], b) != b) mentions.push_back({result.id, b, true});
      }
    }
  }
  std::erase_if(mentions, [&](const Mention& mention) { return !crosses_blocks[mention.reg]; });
  std::ranges::sort(mentions, {}, [](const Mention& m) { return std::tuple(m.reg, m.block, m.assigns); });
  return mentions;
}

/// Finds where each register needs a phi: on the iterated frontier of its assignments, wherever it is live.
class PhiPlacer {
 public:
  PhiPlacer(const std::vector<Block>& blocks, Budget& budget)
      : blocks_(blocks), budget_(budget), marks_(blocks.size()), subtree_(blocks.size(), 1), order_(blocks.size()) {
    for (Index b = count(blocks); b-- > 1;) subtree_[blocks[b].dominator] += subtree_[b];
    for (Index b = 0; b < count(blocks); ++b) {
      Index next = order_[b] + 1;
      for (const Index child : blocks[b].dominated) order_[child] = std::exchange(next, next + subtree_[child]);
    }
  }

  /// Takes the mentions of one register, and adds it to the lists of the blocks that need a phi.
  void place(std::span<const Mention> mentions, std::vector<std::vector<Index>>& phis) {
    const Mention& first = mentions.front();
    const auto only_reads_first = [&](const Mention& m) { return !m.assigns && dominates(first.block, m.block); };
    if (first.assigns && std::ranges::all_of(mentions.subspan(1), only_reads_first)) return;

    const Index reg = first.reg;
    for (const Mention& mention : mentions) {
      Marks& marks = marks_[mention.block];
      (mention.assigns ? marks.assigned : marks.live) = reg;
      if (!mention.assigns) pending_.push_back(mention.block);
    }
    spread(&Block::predecessors,
           [&](Index b) { return marks_[b].assigned != reg && std::exchange(marks_[b].live, reg) != reg; });
    for (const Mention& mention : mentions) {
      if (mention.assigns) pending_.push_back(mention.block);
    }
    spread(&Block::frontier, [&](Index b) {
      if (marks_[b].live != reg || std::exchange(marks_[b].merged, reg) == reg) return false;
      budget_.spend(blocks_[b].predecessors.size());
      phis[b].push_back(reg);
      return true;
    });
  }

 private:
  /// Each holds the latest register of which it is true.
  struct Marks {
    Index assigned = none;
    Index live = none;
    Index merged = none;
  };

  [[nodiscard]] bool dominates(Index a, Index b) const { return order_[b] - order_[a] < subtree_[a]; }

  void spread(std::vector<Index> Block::* edges, const std::predicate<Index> auto& enter) {
    while (!pending_.empty()) {
      const std::vector<Index>& targets = blocks_[pending_.back()].*edges;
      pending_.pop_back();
      budget_.spend(targets.size());
      for (const Index b : targets) {
        if (enter(b)) pending_.push_back(b);
      }
    }
  }

  const std::vector<Block>& blocks_;
  Budget& budget_;
  std::vector<Marks> marks_;
  std::vector<Index> subtree_;  ///< Size and preorder position in the dominator tree.
  std::vector<Index> order_;
  std::vector<Index> pending_;
};

void copy_with_phis(const Function& function, SsaFunction& ssa, Budget& budget) {
  std::vector<std::vector<Index>> phis(ssa.flow.blocks.size());
  PhiPlacer placer(ssa.flow.blocks, budget);
  const std::vector<Mention> mentions = find_mentions(function, ssa.flow);
  for (auto begin = mentions.begin(), end = begin; begin != mentions.end(); begin = end) {
    while (end != mentions.end() && end->reg == begin->reg) ++end;
    placer.place({begin, end}, phis);
  }

  auto& [instructions, operands] = ssa.code;
  operands = function.code.operands;
  for (Index b = 0; b < count(phis); ++b) {
    Block& block = ssa.flow.blocks[b];
    const auto body = std::span(function.code.instructions).subspan(block.begin, block.end - block.begin);
    block.begin = count(instructions);
    for (const Index reg : phis[b]) {
      instructions.push_back(
          {.op = Op::phi, .first = count(operands), .results = 1, .inputs = count(block.predecessors)});
      operands.insert(operands.end(), 1 + block.predecessors.size(), {Operand::Kind::reg, reg});
    }
    instructions.insert(instructions.end(), body.begin(), body.end());
    block.end = count(instructions);
    ssa.block_of.resize(block.end, b);
  }
}

class Renamer {
 public:
  Renamer(SsaFunction& ssa, Index registers) : ssa_(ssa), current_(registers) {}

  void run() {
    ssa_.registers.reserve(ssa_.code.instructions.size() + 1);
    ssa_.registers.emplace_back();
    std::vector<std::pair<Index, std::size_t>> pending{{0, 0}};
    while (!pending.empty()) {
      const auto [block, kept] = pending.back();
      pending.pop_back();
      for (; undo_.size() > kept; undo_.pop_back()) current_[undo_.back().first] = undo_.back().second;
      const Block& visited = ssa_.flow.blocks[block];
      for (Index i = visited.begin; i < visited.end; ++i) rename(ssa_.code.instructions[i], block);
      for (const Index next : visited.successors) fill_phis(block, ssa_.flow.blocks[next]);
      for (const Index child : visited.dominated) pending.emplace_back(child, undo_.size());
    }
  }

 private:
  void rename(Instruction& in, Index block) {
    const auto operands = std::span(ssa_.code.operands).subspan(in.first, in.results + in.reads());
    for (Operand& read : operands.subspan(in.results)) {
      if (read.is_reg() && in.op != Op::phi) read.id = current_[read.id];
    }
    if (in.op == Op::copy && !in.guarded && operands[0].is_reg() && operands[1].is_reg() && operands[1].offset == 0) {
      assign(operands[0].id, operands[1].id);
      in = {.op = Op::no_effect};
    }
    for (Operand& result : operands.first(in.results)) {
      if (!result.is_reg()) continue;
      assign(std::exchange(result.id, count(ssa_.registers)), count(ssa_.registers));
      ssa_.registers.emplace_back().block = block;
    }
  }

  void assign(Index reg, Index name) { undo_.emplace_back(reg, std::exchange(current_[reg], name)); }

  void fill_phis(Index from, const Block& to) {
    const auto edge = static_cast<Index>(std::ranges::lower_bound(to.predecessors, from) - to.predecessors.begin());
    for (Index i = to.begin; i < to.end && ssa_.code.instructions[i].op == Op::phi; ++i) {
      Operand& input = ssa_.code.operands[ssa_.code.instructions[i].first + 1 + edge];
      input.id = current_[input.id];
    }
  }

  SsaFunction& ssa_;
  std::vector<Index> current_;
  std::vector<std::pair<Index, Index>> undo_;
};

}  // namespace

SsaFunction::SsaFunction(const Function& function, Budget& budget)
    : flow(function.code, budget), readers_after(flow.loops.size()) {
  copy_with_phis(function, *this, budget);
  Renamer(*this, function.registers).run();
  for (Index i = 0; i < count(code.instructions); ++i) {
    for (const Operand& read : code.reads(code.instructions[i])) {
      if (!read.is_reg()) continue;
      registers[read.id].readers.push_back(i);
      Index loop = flow.blocks[registers[read.id].block].loop;
      for (; !flow.contains(loop, block_of[i]); loop = flow.loops[loop].parent) readers_after[loop].push_back(i);
    }
  }
}

}  // namespace kiln::cuda::ptx
