#pragma once

#include <vector>

#include "engine/backends/cuda/ptx/control_flow.hpp"

namespace kiln::cuda::ptx {

/// A function in which each register is assigned once, and copies between registers are looked through.
/// Register 0 is what one holds before any assignment. Instructions lie in the order of the blocks, phis first.
struct SsaFunction {
  SsaFunction(const Function& function, Budget& budget);

  struct Register {
    Index block = 0;
    std::vector<Index> readers;
  };

  ControlFlow flow;  ///< Its blocks delimit `code`.
  Code code;
  std::vector<Index> block_of;  ///< By instruction.
  std::vector<Register> registers;
  std::vector<std::vector<Index>> readers_after;  ///< By loop: instructions outside it that read what it assigns.
};

}  // namespace kiln::cuda::ptx
