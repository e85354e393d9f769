#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln::source {

/// An `#include` or a `__has_include` that spells its header out.
struct Include {
  /// From the keyword through the closing quote or bracket, as offsets into the text.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string spelling;
  bool quoted = false;
  bool next = false;  ///< The `_next` form.
  bool test = false;  ///< `__has_include`.
};

/// What of a file's preprocessing bears on the headers that it reads.
struct Directives {
  std::vector<Include> includes;
  /// The operands of includes that macros spell.
  std::vector<std::string> computed;
  /// Each `#define`: its name, and the rest of its line.
  std::vector<std::pair<std::string, std::string>> macros;
  bool once = false;
};

[[nodiscard]] Directives scan_directives(std::string_view text);

/// What a computed include's operand, or a macro's body, might contribute to a header's name.
struct Mentions {
  std::vector<std::string> names;                       ///< Identifiers, which may be macros.
  std::vector<std::pair<std::string, bool>> spellings;  ///< Each with whether it is of the quoted form.
};

[[nodiscard]] Mentions scan_mentions(std::string_view text);

}  // namespace kiln::source
