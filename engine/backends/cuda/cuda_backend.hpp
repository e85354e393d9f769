#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::cuda {

/// The back end for NVIDIA's GPUs. A build without CUDA has it too, and there it only says what to install.
[[nodiscard]] std::shared_ptr<backend::Backend> make_backend();

}  // namespace kiln::cuda
