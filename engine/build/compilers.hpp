#pragma once

#include <memory>
#include <string_view>

#include "engine/backend/compiler.hpp"

namespace kiln::build {

/// The compiler for "cpu" or for a GPU architecture such as "sm_90". Needs no device.
[[nodiscard]] std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target);

}  // namespace kiln::build
