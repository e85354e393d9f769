#pragma once

#include <kiln/detail/argument_writer.hpp>

#include <span>

namespace kiln::arguments {

/// The words that describe a type, so that an empty vector of it has an element type. They are never freed.
[[nodiscard]] std::span<const detail::Word> description_of(detail::Describer describer);

}  // namespace kiln::arguments
