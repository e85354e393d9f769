#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/source/source_file.hpp"

namespace kiln::codegen {

/// A word, `::`, `...` or one other character of source text.
struct SourceToken {
  std::string_view text;
  std::size_t offset = 0;
};

/// One preprocessor directive, from its "#", or else all the code between two directives.
struct TokenRun {
  std::vector<SourceToken> tokens;

  /// Empty past the end.
  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens.size() ? tokens[i].text : ""; }
  /// The keyword of a directive, such as "define". Empty for code.
  [[nodiscard]] std::string_view directive() const { return at(0) == "#" ? at(1) : ""; }
};

/// Splits the text, leaving out its comments and literals. The tokens point into it. Macros aren't expanded.
[[nodiscard]] std::vector<TokenRun> token_runs(std::string_view text);

using Spellings = std::set<std::string, std::less<>>;

/// The qualifiers, and each macro that the texts define as one of them, with or without `const`.
[[nodiscard]] Spellings spellings_of(Spellings qualifiers, std::string_view source,
                                     std::span<const source::SourceFile> headers);
/// Whether any of them occurs in the text, even as a part of a word or in a comment.
[[nodiscard]] bool mentions(std::string_view text, const Spellings& spellings);

}  // namespace kiln::codegen
