#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/control_flow.hpp"

namespace kiln::cuda::ptx {

/// A function in pruned static single assignment form, with copies between registers propagated. Register 0 stands for
/// an undefined value. Instructions lie in the order of the blocks, and each block starts with its phis.
struct SsaFunction {
  SsaFunction(const Function& function, Budget& budget);

  struct Register {
    Index block = 0;  ///< Where it is assigned.
    std::vector<Index> readers;
  };

  ControlFlow flow;  ///< Its blocks delimit `code`.
  Code code;
  std::vector<Index> block_of;  ///< The block of each instruction.
  std::vector<Register> registers;
  std::vector<std::vector<Index>>
      readers_after;  ///< For each loop, the instructions outside it that read what it assigns.
};

}  // namespace kiln::cuda::ptx
