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

/// An `#include` or a `__has_include` whose header macros name.
struct ComputedInclude {
  /// Offsets into the text: the keyword, with the operand of an `#include` or the "(" of a test outside a macro.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string operand;
  char kind = 'i';  ///< 'i' for `#include` and 't' for `__has_include`, or the capital for their `_next` forms.
  bool in_macro = false;
};

/// The condition of an `#if` or an `#elif`.
struct Condition {
  std::size_t first_if = 0;  ///< The offset of the line that opens its chain, where the same macros are in force.
  std::string text;          ///< With `__kiln_direct(ID ` for each computed `__has_include(`; see `operand_id`.
  bool has_test = false;
};

/// The preprocessor directives of a file that decide which headers it reads.
struct Directives {
  std::vector<Include> includes;
  /// The operands of computed includes, such as `#include MACRO`, as cache keys are made from them.
  std::vector<std::string> computed;
  std::vector<ComputedInclude> computed_includes;
  std::vector<Condition> conditions;
  /// The directives that would end a compile or hide its messages, from their keyword to the end of their line.
  std::vector<std::pair<std::size_t, std::size_t>> silencers;
  /// Each `#define`: its name, and the rest of its line.
  std::vector<std::pair<std::string, std::string>> macros;
  bool once = false;  ///< It has `#pragma once`.
};

/// An identifier that stands for a computed include's operand, and that no macro expands.
[[nodiscard]] std::string operand_id(std::string_view operand);

/// Conditions aren't evaluated, so this finds the directives of every branch.
[[nodiscard]] Directives scan_directives(std::string_view text);

/// What a computed include's operand, or a macro's body, might contribute to a header's name.
struct HeaderCandidates {
  std::vector<std::string> names;                       ///< Identifiers, which may be macros.
  std::vector<std::pair<std::string, bool>> spellings;  ///< Possible header names, and whether each is quoted.
};

[[nodiscard]] HeaderCandidates scan_header_candidates(std::string_view text);

}  // namespace kiln::source
