#pragma once

#include <string_view>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// Throws Unresolved on text that it can't parse. An opcode that it doesn't know is no error: it becomes Op::unknown.
[[nodiscard]] Module parse(std::string_view text, Budget& budget);

}  // namespace kiln::cuda::ptx
