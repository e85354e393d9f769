#pragma once

#include <cstddef>

#include "engine/arguments/value.hpp"

namespace kiln::layout {

/// Of a scalar, or of one element of what a table, a pointer or a span holds.
[[nodiscard]] std::size_t leaf_bytes(const arguments::Value& value);

}  // namespace kiln::layout
