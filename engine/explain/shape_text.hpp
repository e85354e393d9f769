#pragma once

#include <kiln/plan.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/shape.hpp"

// A shape's folded values as text, for plans and messages.
namespace kiln::explain {

[[nodiscard]] std::string scalar_text(const layout::LeafType& type, std::string_view bytes);
/// The folded values and lengths, as a plan lists them.
[[nodiscard]] std::vector<Plan::Fold> folds_of(const layout::Shape& root);

}  // namespace kiln::explain
