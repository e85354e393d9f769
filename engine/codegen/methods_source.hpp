#pragma once

#include <string>

#include "engine/layout/shape.hpp"

namespace kiln::codegen {

/// A shape's methods, with the markers that make a compiler name the place where each line was written.
[[nodiscard]] std::string methods_source(const layout::Shape& shape, const std::string& path);
/// The members that kiln gives a mirror: its name, and access to an optional's, a tuple's or a variant's parts.
[[nodiscard]] std::string built_in_methods(const layout::Shape& shape);

}  // namespace kiln::codegen
