#pragma once

#include <string>

#include "engine/backend/compiler.hpp"

namespace kiln::cuda {

/// The `__global__` function of abi.hpp, and the constant bank if the closure has one.
[[nodiscard]] std::string write_entry_point(const backend::EntrySpec& spec);

}  // namespace kiln::cuda
