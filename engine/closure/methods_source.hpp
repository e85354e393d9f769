#pragma once

#include <string>

#include "engine/closure/shape.hpp"

namespace kiln::closure {

/// A shape's methods, with the markers that make a compiler name the place where each line was written.
[[nodiscard]] std::string methods_source(const Shape& shape, const std::string& path);

}  // namespace kiln::closure
