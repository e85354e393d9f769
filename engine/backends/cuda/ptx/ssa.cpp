#include "engine/backends/cuda/ptx/ssa.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln::cuda::ptx {
namespace {

/// Says that a block assigns a register, or reads the value that the register had at the block's start.
struct Occurrence {
  Index reg;
  Index block;
  bool assigns;
};

/// The result is sorted by register and then by block. Registers that are live within one block only are left out.
std::vector<Occurrence> find_occurrences(const Function& function, const ControlFlow& flow) {
  const Code& code = function.code;
  std::vector<Occurrence> occurrences;
  std::vector<Index> assigned_in(function.registers, none);
  std::vector<bool> crosses_blocks(function.registers);
  for (Index b = 0; b < count(flow.blocks); ++b) {
    for (Index i = flow.blocks[b].begin; i < flow.blocks[b].end; ++i) {
      for (const Operand& read : code.reads(code.instructions[i])) {
        if (!read.is_reg() || assigned_in[read.id] == b) continue;
        crosses_blocks[read.id] = true;
        occurrences.push_back({read.id, b, false});
      }
      for (const Operand& result : code.results(code.instructions[i])) {
        if (result.is_reg() && std::exchange(assigned_in[result.id], b) != b)
          occurrences.push_back({result.id, b, true});
      }
    }
  }
  std::erase_if(occurrences, [&](const Occurrence& occurrence) { return !crosses_blocks[occurrence.reg]; });
  std::ranges::sort(occurrences, {}, [](const Occurrence& m) { return std::tuple(m.reg, m.block, m.assigns); });
  return occurrences;
}

/// Finds where each register needs a phi: on the iterated dominance frontier of its assignments, wherever it is live.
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

  /// Takes the occurrences of one register, and adds it to the lists of the blocks that need a phi.
  void place(std::span<const Occurrence> occurrences, std::vector<std::vector<Index>>& phis) {
    const Occurrence& first = occurrences.front();
    const auto only_reads_first = [&](const Occurrence& m) { return !m.assigns && dominates(first.block, m.block); };
    if (first.assigns && std::ranges::all_of(occurrences.subspan(1), only_reads_first)) return;

    const Index reg = first.reg;
    for (const Occurrence& occurrence : occurrences) {
      Marks& marks = marks_[occurrence.block];
      (occurrence.assigns ? marks.assigned : marks.live) = reg;
      if (!occurrence.assigns) pending_.push_back(occurrence.block);
    }
    spread(&Block::predecessors,
           [&](Index b) { return marks_[b].assigned != reg && std::exchange(marks_[b].live, reg) != reg; });
    for (const Occurrence& occurrence : occurrences) {
      if (occurrence.assigns) pending_.push_back(occurrence.block);
    }
    spread(&Block::frontier, [&](Index b) {
      if (marks_[b].live != reg || std::exchange(marks_[b].merged, reg) == reg) return false;
      budget_.spend(blocks_[b].predecessors.size());
      phis[b].push_back(reg);
      return true;
    });
  }

 private:
  /// Each member holds the latest register for which it is true of the block, so none needs clearing between registers.
  struct Marks {
    Index assigned = none;
    Index live = none;
    Index merged = none;
  };

  [[nodiscard]] bool dominates(Index a, Index b) const { return order_[b] - order_[a] < subtree_[a]; }

  /// Searches the graph from the pending blocks along `edges`, through the blocks for which `enter` returns true.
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
  std::vector<Index> subtree_;  ///< The size of each block's subtree in the dominator tree.
  std::vector<Index> order_;    ///< Each block's preorder position in that tree.
  std::vector<Index> pending_;
};

void copy_with_phis(const Function& function, SsaFunction& ssa, Budget& budget) {
  std::vector<std::vector<Index>> phis(ssa.flow.blocks.size());
  PhiPlacer placer(ssa.flow.blocks, budget);
  const std::vector<Occurrence> occurrences = find_occurrences(function, ssa.flow);
  for (auto begin = occurrences.begin(), end = begin; begin != occurrences.end(); begin = end) {
    while (end != occurrences.end() && end->reg == begin->reg) ++end;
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

/// Gives each assignment a new register, in a depth-first traversal of the dominator tree.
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
