#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/backend/compiler.hpp"

namespace kiln::build {

/// What follows the preludes in a module that borrows storage, or whose source or headers name `kiln::local`. Empty
/// for any other, which so pays nothing for it.
[[nodiscard]] std::string lending_preludes(const backend::Compiler& compiler, const backend::EntrySpec& entry,
                                           std::string_view source, std::span<const backend::SourceFile> headers);

}  // namespace kiln::build
