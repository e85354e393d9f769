#include "engine/source/code_mask.hpp"

#include <algorithm>

#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

[[nodiscard]] bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] bool is_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

[[nodiscard]] std::size_t offset_after(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t found = text.find(closer, from);
  return found == npos ? text.size() : found + closer.size();
}

[[nodiscard]] std::size_t line_comment_end(std::string_view text, std::size_t begin) {
  std::size_t end = text.find('\n', begin);
  while (end != npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

/// A quote that isn't closed on its line, as in `#error can't`, starts no literal.
[[nodiscard]] std::size_t literal_end(std::string_view text, std::size_t quote) {
  for (std::size_t i = quote + 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == text[quote]) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return quote + 1;
}

[[nodiscard]] std::size_t raw_literal_end(std::string_view text, std::size_t quote) {
  const std::size_t open = text.find_first_of("( \n", quote);
  if (open == npos || text[open] != '(') return literal_end(text, quote);
  return offset_after(text, concat(')', text.substr(quote + 1, open - quote - 1), '"'), open);
}

[[nodiscard]] bool is_raw_prefix(std::string_view word) {
  return word == "R" || word == "u8R" || word == "uR" || word == "UR" || word == "LR";
}

}  // namespace

std::size_t word_end(std::string_view text, std::size_t begin) {
  const auto separates_digits = [&](std::size_t i) {
    return text[i] == '\'' && is_digit(text[begin]) && i + 1 < text.size() && is_word(text[i + 1]);
  };
  std::size_t end = begin;
  while (end < text.size() && (is_word(text[end]) || separates_digits(end))) ++end;
  return end;
}

std::string code_mask(std::string_view text) {
  std::string mask(text);
  std::size_t i = 0;
  const auto cover = [&](std::size_t end, char with) {
    for (; i < end; ++i) mask[i] = with;
  };
  while (i < text.size()) {
    const std::string_view rest = text.substr(i);
    if (const std::size_t end = word_end(text, i); end > i) {
      const bool raw = text.substr(end).starts_with('"') && is_raw_prefix(rest.substr(0, end - i));
      i = end;
      if (raw) cover(raw_literal_end(text, i), '"');
    } else if (rest.starts_with("//")) {
      cover(line_comment_end(text, i), ' ');
    } else if (rest.starts_with("/*")) {
      cover(offset_after(text, "*/", i + 2), ' ');
    } else if (rest[0] == '"' || rest[0] == '\'') {
      cover(literal_end(text, i), rest[0]);
    } else {
      ++i;
    }
  }
  return mask;
}

}  // namespace kiln::source
