#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cuda::ptx {

/// Which of `symbols` (names of .const variables, or of the entry's parameters) threads of one warp may read at
/// different addresses. A name that the module lacks is never read. If the text can't be understood, lacks the entry
/// or would take more than linear time, every answer is true.
[[nodiscard]] std::vector<bool> read_divergently(std::string_view ptx, std::string_view entry,
                                                 std::span<const std::string> symbols);

}  // namespace kiln::cuda::ptx
