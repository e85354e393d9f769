#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"

namespace kiln::codegen {

/// The extra preludes of a kernel that uses a workspace, or whose source or headers name `kiln::local`. They follow
/// the usual preludes. For any other kernel the result is empty, so they cost it no compile time.
[[nodiscard]] std::string workspace_preludes(const backend::Compiler& compiler, const backend::EntrySpec& entry,
                                             std::string_view source, std::span<const backend::SourceFile> headers);

}  // namespace kiln::codegen
