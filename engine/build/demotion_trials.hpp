#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/build/recipe.hpp"
#include "engine/closure/demotion.hpp"

namespace kiln::build {

using Demotions = std::vector<closure::Specialization>;

[[nodiscard]] VariantSpec demoted(VariantSpec spec, std::span<const closure::Specialization> demotions);

/// The candidates that a kernel can do without as constants, found by halving. A launch and `kiln warm` both ask
/// through this, so that they try the same variants.
[[nodiscard]] Demotions demotions_that_compile(std::span<const closure::Specialization> candidates,
                                               const std::function<bool(const Demotions&)>& compiles);

}  // namespace kiln::build
