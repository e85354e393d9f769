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

/// Whether the options make NVRTC leave out optimisations, as `-G` does.
[[nodiscard]] bool skips_optimizations(std::span<const std::string> options);

/// Whether the options ask for code that is to be linked.
[[nodiscard]] bool is_relocatable(std::span<const std::string> options);
/// Whether they ask for optimisation across files, at link time.
[[nodiscard]] bool asks_for_lto(std::span<const std::string> options);
/// The options for one of the sources that will be linked.
[[nodiscard]] std::vector<std::string> relocatable_options(std::span<const std::string> options, bool lto);
/// Whether they name a virtual architecture, such as compute_80, for which NVRTC gives only PTX.
[[nodiscard]] bool asks_for_ptx(std::span<const std::string> options);
/// Replaces a virtual architecture with the one that its PTX is to be assembled for, on the target `arch`.
[[nodiscard]] std::vector<std::string> with_real_arch(std::span<const std::string> options, std::string_view arch);
/// Of the options that gave some PTX, those that make NVRTC assemble it in the same way.
[[nodiscard]] std::vector<std::string> assembler_options(std::span<const std::string> options);
/// The same for nvJitLink, in its spelling.
[[nodiscard]] std::vector<std::string> linker_options(std::span<const std::string> options);

}  // namespace kiln::cuda
