#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kiln::source {

/// Returns a copy of the text in which only code is left, at the same offsets. Comments become spaces, and so do the
/// line breaks inside them, as for the preprocessor. Every character of a literal becomes a quote.
[[nodiscard]] std::string code_mask(std::string_view text);

/// Returns the end of the identifier or number that starts at `begin`, or `begin` itself if none starts there.
[[nodiscard]] std::size_t word_end(std::string_view text, std::size_t begin);

}  // namespace kiln::source
