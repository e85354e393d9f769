#pragma once

#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"

namespace kiln::cuda {

/// These mark where an entry point takes the attributes that the source gives its entry.
inline constexpr std::string_view place_for_bounds = " /* __kiln_bounds */";
inline constexpr std::string_view place_for_cluster = " /* __kiln_cluster */";

/// Writes the `__global__` function that abi.hpp describes, and the constant bank if the closure has one.
[[nodiscard]] std::string write_entry_point(const backend::EntrySpec& spec);
/// Writes the prelude of debug code, whose kiln::check also reports the iteration that failed.
[[nodiscard]] std::string write_debug_prelude(const backend::EntrySpec& spec);

}  // namespace kiln::cuda
