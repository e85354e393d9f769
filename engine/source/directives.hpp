#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln::source {

/// An `#include` or a `__has_include` that names its header directly, without a macro.
struct Include {
  /// From the keyword through the closing quote or bracket, as offsets into the text.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string spelling;
  bool quoted = false;  ///< The form "name", as opposed to <name>.
  bool next = false;    ///< The `_next` form.
  bool test = false;    ///< `__has_include`.
};

/// The preprocessor directives of a file that decide which headers it reads.
struct Directives {
  std::vector<Include> includes;
  /// The operands of computed includes, such as `#include MACRO`.
  std::vector<std::string> computed;
  /// Each `#define`: its name, and the rest of its line.
  std::vector<std::pair<std::string, std::string>> macros;
  bool once = false;  ///< It has `#pragma once`.
};

/// Conditions aren't evaluated, so this finds the directives of every branch.
[[nodiscard]] Directives scan_directives(std::string_view text);

/// What a computed include's operand, or a macro's body, might contribute to a header's name.
struct HeaderCandidates {
  std::vector<std::string> names;                       ///< Identifiers, which may be macros.
  std::vector<std::pair<std::string, bool>> spellings;  ///< Possible header names, and whether each is quoted.
};

[[nodiscard]] HeaderCandidates scan_header_candidates(std::string_view text);

}  // namespace kiln::source
