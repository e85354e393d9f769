#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::cpu {

/// The back end whose one device, and one target, is "cpu".
[[nodiscard]] std::shared_ptr<backend::Backend> make_backend();

/// Compiles for the host's CPU, and opens the plug-in. Without one it has no identity, and its remedy says why.
[[nodiscard]] std::shared_ptr<const backend::Compiler> make_compiler();

}  // namespace kiln::cpu
