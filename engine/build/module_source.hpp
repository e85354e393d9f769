#pragma once

#include <string>
#include <string_view>

#include "engine/backend/compiler.hpp"
#include "engine/build/recipe.hpp"
#include "engine/closure/mirrors.hpp"

namespace kiln::build {

/// What the compiler calls the user's source, unless it is a file and the code has line information.
inline constexpr std::string_view kernel_file_name = "kiln-kernel";

[[nodiscard]] backend::EntrySpec entry_spec(const KernelText& text, const VariantSpec& spec,
                                            const closure::Layout& layout);

/// What comes before `variant_source` in every module.
[[nodiscard]] std::string preludes(const backend::Compiler& compiler, const closure::Mirrors& mirrors,
                                   const backend::EntrySpec& entry);
/// The user's macros, the mirrors, the user's source and the entry point.
[[nodiscard]] std::string variant_source(const Recipe& recipe, const backend::Compiler& compiler,
                                         const closure::Mirrors& mirrors, const backend::EntrySpec& entry);

}  // namespace kiln::build
