#pragma once

#include <memory>
#include <string_view>

#include "engine/backends/compiler.hpp"

namespace kiln::backend {

/// The compiler for "cpu" or for a GPU architecture such as "sm_90". Needs no device.
[[nodiscard]] std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target);

}  // namespace kiln::backend
