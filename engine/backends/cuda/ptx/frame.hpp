#pragma once

#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// The compiler packs all of a function's stack objects into one array, and takes the address of each with
/// `add.u64 r, %SP, start` (or `%SPL`). This gives each a variable of its own, so that a run-time index into one
/// says nothing of its neighbours. `pointers` are those two registers. A frame used in any other way stays whole.
void split_frame(Function& function, std::span<const Index> pointers);

}  // namespace kiln::cuda::ptx
