#pragma once

#include <span>
#include <string>
#include <string_view>

namespace kiln::cuda::ptx {

/// Whether the kernel `entry` can reach the grid-wide barrier of cooperative groups, in any of these files of PTX.
[[nodiscard]] bool reaches_grid_barrier(std::span<const std::string> files, std::string_view entry);

}  // namespace kiln::cuda::ptx
