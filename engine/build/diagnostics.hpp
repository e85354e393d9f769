#pragma once

#include <string>
#include <string_view>

#include "engine/build/recipe.hpp"
#include "engine/closure/mirrors.hpp"

namespace kiln::build {

/// A compiler's log in the user's terms: their files and member paths, no generated text, and advice where kiln has
/// any.
[[nodiscard]] std::string explain_failure(std::string_view log, const Recipe& recipe, const source::HeaderSet& headers,
                                          const closure::Mirrors& mirrors);

}  // namespace kiln::build
