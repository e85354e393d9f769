#include "engine/backends/cuda/ptx/frame.hpp"

#include <algorithm>
#include <utility>

namespace kiln::cuda::ptx {

void split_frame(Function& function, std::span<const Index> pointers) {
  Code& code = function.code;
  const auto is_pointer = [&](const Operand& operand) {
    return operand.is_reg() && std::ranges::find(pointers, operand.id) != pointers.end();
  };

  std::vector<std::int64_t> starts{0};
  std::vector<Index> uses;
  for (const Instruction& in : code.instructions) {
    if (std::ranges::any_of(code.results(in), is_pointer)) {
      if (in.op != Op::copy) return;
      continue;
    }
    const auto inputs = code.inputs(in);
    const auto found = std::ranges::count_if(inputs, is_pointer);
    if (found == 0) continue;
    if (found > 1 || !is_pointer(inputs[0]) || inputs[0].offset < 0) return;
    if (in.op == Op::add && inputs[1].kind == Operand::Kind::number && inputs[1].offset >= 0) {
      starts.push_back(inputs[1].offset);
    } else if (in.op != Op::load && in.op != Op::store) {
      return;
    }
    uses.push_back(static_cast<Index>(&in - code.instructions.data()));
  }
  if (uses.empty()) return;
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

  const Index first = count(function.variables);
  function.variables.resize(first + starts.size(), Variable::local);
  for (const Index use : uses) {
    const Instruction& in = code.instructions[use];
    Operand* const inputs = &code.operands[in.first + in.results];
    const std::int64_t offset = in.op == Op::add ? std::exchange(inputs[1].offset, 0) : inputs[0].offset;
    const auto start = std::ranges::upper_bound(starts, offset) - 1;
    inputs[0] = {Operand::Kind::variable, first + static_cast<Index>(start - starts.begin()), offset - *start};
  }
}

}  // namespace kiln::cuda::ptx
