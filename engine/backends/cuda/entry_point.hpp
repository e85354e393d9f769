#pragma once

#include <string>

#include "engine/backends/compiler.hpp"

namespace kiln::cuda {

/// The `__global__` function of abi.hpp, and the constant bank if the closure has one.
[[nodiscard]] std::string write_entry_point(const backend::EntrySpec& spec);
/// The prelude, with a kiln::check that reports the position which a debug entry point notes.
[[nodiscard]] std::string write_debug_prelude(const backend::EntrySpec& spec);
/// The loops that the entry point of a kernel that borrows storage calls.
[[nodiscard]] std::string_view workspace_text();

}  // namespace kiln::cuda
