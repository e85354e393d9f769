#pragma once

#include <string>

#include "engine/build/recipe.hpp"
#include "engine/closure/mirrors.hpp"

namespace kiln::build {

/// For a launch over a grid, source that fails to compile unless the entry's parameters take the arguments without
/// loss. It checks nothing of an entry whose parameters depend on the call: an overload, or a deduced template.
[[nodiscard]] std::string parameter_check(const Recipe& recipe, const closure::Mirrors& mirrors);

}  // namespace kiln::build
