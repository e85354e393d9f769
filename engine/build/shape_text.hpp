#pragma once

#include <kiln/plan.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "engine/closure/shape.hpp"

// A shape's values and types, for people.
namespace kiln::build {

[[nodiscard]] std::string scalar_text(const closure::LeafType& type, std::string_view bytes);
/// Completes "argument 1 is ...".
[[nodiscard]] std::string type_text(const closure::Shape& shape);
[[nodiscard]] std::vector<Plan::Fold> folds_of(const closure::Shape& root);

}  // namespace kiln::build
