#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/backends/device.hpp"

namespace kiln::cuda {

/// Why no GPU can be used, and the remedy; nothing if one can. Opens the driver.
[[nodiscard]] std::optional<std::string> why_no_gpu();

/// A GPU in the thread's current context if that is on it, or else in its primary context. Without an ordinal: the
/// current context's GPU, or the first. One context gives the same object for as long as anything holds it.
[[nodiscard]] std::shared_ptr<backend::Device> open_device(std::optional<int> ordinal);

}  // namespace kiln::cuda
