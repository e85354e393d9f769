#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::cuda {

/// The compiler for an architecture such as "sm_90" or "sm_90a". Loads nothing, so it works where NVRTC is missing;
/// an architecture that NVRTC doesn't know is refused by `compile`. Throws Error if the name is malformed.
[[nodiscard]] std::shared_ptr<const backend::Compiler> make_compiler(std::string_view arch);

/// Adds the lines of `kiln doctor` for NVRTC and the toolkit's headers. Returns whether NVRTC works.
bool check_nvrtc(backend::Checkup& checkup);

}  // namespace kiln::cuda
