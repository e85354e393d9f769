#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/codegen/compile_request.hpp"
#include "engine/layout/demotion.hpp"

namespace kiln::compile {

using Demotions = std::vector<layout::Specialization>;

[[nodiscard]] codegen::VariantSpec demoted(codegen::VariantSpec spec,
                                           std::span<const layout::Specialization> demotions);

/// The candidates that a kernel can do without as constants, found by halving. A launch and `kiln warm` both ask
/// through this, so that they try the same variants.
[[nodiscard]] Demotions demotions_that_compile(std::span<const layout::Specialization> candidates,
                                               const std::function<bool(const Demotions&)>& compiles);

}  // namespace kiln::compile
