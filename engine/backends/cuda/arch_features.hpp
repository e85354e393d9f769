#pragma once

#include <string_view>

#include "engine/backends/compiler.hpp"

// From sm_90 on, some instructions exist on one architecture alone, and need a target such as sm_90a. kiln's code for
// sm_90 runs on no other GPU anyway, so it is compiled that way when the source needs it, and keeps its target's name.
namespace kiln::cuda {

inline constexpr int first_arch_with_features = 90;

/// Whether the user's source or headers test for such a target. Without it, they would take another path or trap.
[[nodiscard]] bool tests_for_arch_features(const backend::CompileJob& job);
/// Whether a compile may have failed for want of such a target.
[[nodiscard]] bool lacks_arch_features(std::string_view log);

}  // namespace kiln::cuda
