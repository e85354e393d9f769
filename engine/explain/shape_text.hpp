#pragma once

#include <kiln/plan.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/shape.hpp"

// A shape's values and types, for people.
namespace kiln::explain {

[[nodiscard]] std::string scalar_text(const layout::LeafType& type, std::string_view bytes);
/// Completes "argument 1 is ...".
[[nodiscard]] std::string type_text(const layout::Shape& shape);
[[nodiscard]] std::vector<Plan::Fold> folds_of(const layout::Shape& root);

}  // namespace kiln::explain
