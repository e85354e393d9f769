#pragma once

#include <memory>

#include "engine/backends/cuda/driver/context.hpp"

namespace kiln::cuda {

/// A program's variables on a GPU. Each has memory of its own. Kernels read a `__constant__` variable from their
/// module's constant memory, so a write of one also goes to every module that is loaded.
[[nodiscard]] std::shared_ptr<backend::Variables> make_variables(std::shared_ptr<Context> context);

}  // namespace kiln::cuda
