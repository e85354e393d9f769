#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"

namespace kiln::codegen {

/// What follows the preludes in a module that borrows storage, or whose source or headers name `kiln::local`. Empty
/// for any other, which so pays nothing for it.
[[nodiscard]] std::string workspace_preludes(const backend::Compiler& compiler, const backend::EntrySpec& entry,
                                             std::string_view source, std::span<const backend::SourceFile> headers);

}  // namespace kiln::codegen
