#pragma once

#include <string_view>

namespace kiln::cuda {

/// Whether the PTX may write one of the user's `__device__` variables or function-local statics. PTX doesn't mark
/// variables as const, so a variable counts as written unless its address is used only for loads.
[[nodiscard]] bool has_writable_globals(std::string_view ptx);

}  // namespace kiln::cuda
