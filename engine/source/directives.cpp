#include "engine/source/directives.hpp"

#include <algorithm>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

class DirectiveScanner {
 public:
  explicit DirectiveScanner(std::string_view original) {
    for (std::size_t at = 0; (at = original.find("\\\n")) != npos; original.remove_prefix(at + 2)) {
      text_ += original.substr(0, at);
      splices_.push_back(text_.size());
    }
    text_ += original;
    mask_ = code_mask(text_) + '\n';
    text_ += '\n';
  }

  [[nodiscard]] Directives run() && {
    for (std::size_t line = 0; line < mask_.size(); line = line_end_ + 1) {
      line_end_ = mask_.find('\n', line);
      const std::size_t first = skip_blanks(line);
      if (mask_[first] == '#') {
        directive(skip_blanks(first + 1));
      } else if (mask_.compare(first, 2, "%:") == 0) {
        directive(skip_blanks(first + 2));
      }
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::size_t skip_blanks(std::size_t at) const { return mask_.find_first_not_of(" \t\f\v", at); }
  [[nodiscard]] std::string_view word(std::size_t at) const {
    return std::string_view(mask_).substr(at, word_end(mask_, at) - at);
  }
  [[nodiscard]] std::string rest_of_line(std::size_t at) const { return text_.substr(at, line_end_ - at); }
  /// Maps an offset in `text_` to one in the text before its lines were joined.
  [[nodiscard]] std::size_t original_offset(std::size_t at) const {
    return at + 2 * static_cast<std::size_t>(std::ranges::upper_bound(splices_, at) - splices_.begin());
  }

  void directive(std::size_t at) {
    const std::string_view name = word(at);
    const std::size_t operand = skip_blanks(at + name.size());
    if (name == "include" || name == "include_next") {
      include(at, operand);
    } else if (name == "pragma") {
      found_.once = found_.once || word(operand) == "once";
    } else if (name == "define") {
      found_.macros.emplace_back(word(operand), rest_of_line(word_end(mask_, operand)));
      has_includes(operand);
    } else if (name == "if" || name == "elif") {
      has_includes(operand);
    }
  }

  void has_includes(std::size_t at) {
    for (; at < line_end_; at = std::max(at + 1, word_end(mask_, at))) {
      if (word(at) != "__has_include" && word(at) != "__has_include_next") continue;
      const std::size_t open = skip_blanks(word_end(mask_, at));
      if (mask_[open] == '(') include(at, skip_blanks(open + 1));
    }
  }

  void include(std::size_t keyword, std::size_t operand) {
    const bool quoted = text_[operand] == '"';
    if (!quoted && text_[operand] != '<') {
      found_.computed.push_back(rest_of_line(operand));
      return;
    }
    const std::size_t close = text_.find_first_of(quoted ? "\"\n" : ">\n", operand + 1);
    if (text_[close] == '\n') return;
    const std::size_t begin = original_offset(keyword);
    if (!found_.includes.empty() && begin < found_.includes.back().end) return;
    found_.includes.push_back({.begin = begin,
                               .end = original_offset(close) + 1,
                               .spelling = text_.substr(operand + 1, close - operand - 1),
                               .quoted = quoted,
                               .next = word(keyword).ends_with("_next"),
                               .test = word(keyword).starts_with("__")});
  }

  std::string text_;  ///< The text, with continued lines joined.
  std::string mask_;
  std::vector<std::size_t> splices_;  ///< Where in `text_` a backslash and a line break were removed.
  std::size_t line_end_ = 0;
  Directives found_;
};

}  // namespace

Directives scan_directives(std::string_view text) { return DirectiveScanner(text).run(); }

HeaderCandidates scan_header_candidates(std::string_view text) {
  HeaderCandidates candidates;
  const std::string mask = code_mask(text);
  for (std::size_t at = 0; at < mask.size();) {
    const bool quoted = mask[at] == '"';
    const std::size_t close = quoted || mask[at] == '<' ? text.find(quoted ? '"' : '>', at + 1) : npos;
    if (close != npos) {
      candidates.spellings.emplace_back(text.substr(at + 1, close - at - 1), quoted);
      at = quoted ? close + 1 : at + 1;
    } else if (word_end(mask, at) > at) {
      candidates.names.emplace_back(text.substr(at, word_end(mask, at) - at));
      at = word_end(mask, at);
    } else {
      ++at;
    }
  }
  // Any word with a dot may be a path that a macro puts in quotes.
  for (std::size_t at = 0; at < mask.size();) {
    const std::size_t end = std::min(mask.find_first_of(" \t(),<>\"", at), mask.size());
    const std::string_view bare = text.substr(at, end - at);
    if (bare.find('.') != npos) candidates.spellings.emplace_back(bare, true);
    at = end + 1;
  }
  return candidates;
}

}  // namespace kiln::source
