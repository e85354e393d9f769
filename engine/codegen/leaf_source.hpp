#pragma once

#include <string>
#include <string_view>

#include "engine/layout/shape.hpp"

// Leaf types and their values as kernel source.
namespace kiln::codegen {

[[nodiscard]] std::string spell(const layout::LeafType& type);
/// A constant expression with exactly these bytes.
[[nodiscard]] std::string literal(const layout::LeafType& type, std::string_view bytes);
/// The definition of a named enum, inside its namespaces.
[[nodiscard]] std::string define_enum(const layout::LeafType& type);
/// A string literal of any text.
[[nodiscard]] std::string string_literal(std::string_view text);
/// Makes diagnostics count lines from `line` in a file of this name.
[[nodiscard]] std::string line_marker(std::string_view file, int line = 1);

}  // namespace kiln::codegen
