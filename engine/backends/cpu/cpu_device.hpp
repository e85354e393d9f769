#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::cpu {

/// The back end whose one device, and one target, is "cpu".
[[nodiscard]] std::shared_ptr<backend::Backend> make_backend();

/// The host's CPU. It holds buffers with or without the plug-in; `compiler()` and `load` need it.
[[nodiscard]] std::shared_ptr<backend::Device> open_device();

/// Compiles for the host's CPU, and opens the plug-in. Without one it has no identity, and its remedy says why.
[[nodiscard]] std::shared_ptr<const backend::Compiler> make_compiler();

}  // namespace kiln::cpu
