#pragma once

#include <kiln/detail/argument_writer.hpp>

#include <span>

namespace kiln::arguments {

/// The words that stand for a type, so that an empty vector of it has an element type. Kept for the process's life.
[[nodiscard]] std::span<const detail::Word> description_of(detail::Describer describer);

}  // namespace kiln::arguments
