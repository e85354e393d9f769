#pragma once

#include <span>
#include <string>
#include <vector>

namespace kiln::cuda {

/// Returns a line of error for each of the user's options that kiln can't honour. The code is for the architecture
/// `arch`, such as 90. If `as_ptx`, the driver compiles it, and so accepts any older architecture.
[[nodiscard]] std::string refused_options(std::span<const std::string> options, int arch, bool as_ptx);

/// Keeps only the last of each option, in either spelling. NVRTC 13 does the same, and older ones refuse a repeat.
[[nodiscard]] std::vector<std::string> without_repeats(std::span<const std::string> options);

}  // namespace kiln::cuda
