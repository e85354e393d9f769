#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::cuda {

/// Why no GPU can be used, with the remedy. Returns nothing if one can. The first call opens the driver.
[[nodiscard]] std::optional<std::string> why_no_gpu();

/// Opens a GPU in the thread's current context if that context is on the GPU, or else in the GPU's primary context.
/// Without an ordinal it opens the current context's GPU, or else the first. One context gives the same object for as
/// long as anything holds it.
[[nodiscard]] std::shared_ptr<backend::Device> open_gpu(std::optional<int> ordinal);

/// Adds the lines of `kiln doctor` for the driver and each GPU. Returns whether there is a driver that sees a GPU.
bool check_driver(backend::Checkup& checkup);

}  // namespace kiln::cuda
