#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/codegen/compile_request.hpp"
#include "engine/layout/demotion.hpp"

namespace kiln::compile {

using Demotions = std::vector<layout::Specialization>;

/// The variant with these folds and lengths as run-time values.
[[nodiscard]] codegen::VariantSpec demoted(codegen::VariantSpec spec,
                                           std::span<const layout::Specialization> demotions);

/// Finds by bisection the candidates that can be demoted while the kernel still compiles. A launch and `kiln warm` both
/// call this, so that they try the same variants.
[[nodiscard]] Demotions demotions_that_compile(std::span<const layout::Specialization> candidates,
                                               const std::function<bool(const Demotions&)>& compiles);

}  // namespace kiln::compile
