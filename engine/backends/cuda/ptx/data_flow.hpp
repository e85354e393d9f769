#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// Takes every value to be the same in all threads, then raises those that can't be until nothing changes.
/// Throws Unresolved if the module lacks the entry or the budget runs out.
[[nodiscard]] std::vector<bool> find_divergent_reads(const Module& module, std::string_view entry,
                                                     std::span<const std::string> symbols, Budget& budget);

}  // namespace kiln::cuda::ptx
