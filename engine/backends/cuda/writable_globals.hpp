#pragma once

#include <string_view>

namespace kiln::cuda {

/// Whether the PTX may write a `__device__` variable or a function's static of the user's. PTX doesn't mark constant
/// tables, so a variable counts unless its address is used for nothing but loads.
[[nodiscard]] bool has_writable_globals(std::string_view ptx);

}  // namespace kiln::cuda
