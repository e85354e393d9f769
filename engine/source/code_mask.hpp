#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kiln::source {

/// The text, of the same length, with only its code left: comments become spaces (their line breaks too, as for the
/// preprocessor) and each character of a literal becomes a quote.
[[nodiscard]] std::string code_mask(std::string_view text);

/// Where the name or number at `begin` ends; `begin` itself if none starts there.
[[nodiscard]] std::size_t word_end(std::string_view text, std::size_t begin);

}  // namespace kiln::source
