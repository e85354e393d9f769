#include "engine/source/directives.hpp"

#include <algorithm>

#include "cache/digest.hpp"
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
      line_ = line;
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
    if (name == "if" || name == "ifdef" || name == "ifndef") open_ifs_.push_back(line_);
    if (name == "endif" && !open_ifs_.empty()) open_ifs_.pop_back();
    if (name == "error" || (name == "pragma" && word(skip_blanks(word_end(mask_, operand))) == "system_header"))
      found_.silencers.emplace_back(original_offset(at), original_offset(line_end_));
    if (name == "include" || name == "include_next") {
      include(at, operand);
      if (text_[operand] == '"' || text_[operand] == '<' || operand == line_end_) return;
      found_.computed_includes.push_back(
          {original_offset(at), original_offset(line_end_), code(operand, line_end_), name == "include" ? 'i' : 'I'});
    } else if (name == "pragma") {
      found_.once = found_.once || word(operand) == "once";
    } else if (name == "define") {
      found_.macros.emplace_back(word(operand), rest_of_line(word_end(mask_, operand)));
      has_includes(operand);
      (void)computed_tests(word_end(mask_, operand), true);
    } else if (name == "if" || name == "elif") {
      has_includes(operand);
      const std::size_t known = found_.computed_includes.size();
      std::string text = computed_tests(operand, false);
      if (open_ifs_.empty()) return;
      const std::size_t first_if = open_ifs_.back() == 0 ? 0 : original_offset(open_ifs_.back() - 1) + 1;
      found_.conditions.push_back({first_if, std::move(text), found_.computed_includes.size() != known});
    }
  }

  /// A part of the line, without its comments.
  [[nodiscard]] std::string code(std::size_t begin, std::size_t end) const {
    std::string part = text_.substr(begin, end - begin);
    for (std::size_t i = begin; i < end; ++i) {
      if (mask_[i] == ' ') part[i - begin] = ' ';
    }
    return part.erase(part.find_last_not_of(" \t") + 1);
  }

  /// Notes each computed `__has_include` in the rest of the line, and returns that text as a Condition holds it.
  [[nodiscard]] std::string computed_tests(std::size_t at, bool in_macro) {
    const bool has_parameters = in_macro && mask_[at] == '(';
    std::string text;
    std::size_t copied = at;
    for (; at < line_end_; at = std::max(at + 1, word_end(mask_, at))) {
      if (word(at) != "__has_include" && word(at) != "__has_include_next") continue;
      const std::size_t open = skip_blanks(word_end(mask_, at));
      const bool called = mask_[open] == '(';
      const char first = called ? text_[skip_blanks(open + 1)] : ' ';
      if (called ? first == '"' || (first == '<' && !has_parameters) : !in_macro || open != line_end_) continue;
      std::size_t close = open;
      for (int depth = 0; close < line_end_; ++close) {
        if (mask_[close] == '(') ++depth;
        if (mask_[close] == ')' && --depth == 0) break;
      }
      const bool next = word(at).ends_with("_next");
      const std::size_t end = in_macro ? word_end(mask_, at) : open + 1;
      const std::string operand = called ? code(open + 1, close) : "";
      found_.computed_includes.push_back(
          {original_offset(at), original_offset(end - 1) + 1, operand, next ? 'T' : 't', in_macro});
      text += concat(code(copied, at), " __kiln_direct", next ? "_next(" : "(", operand_id(operand), ' ');
      copied = end;
    }
    return text + code(copied, line_end_);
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
  std::vector<std::size_t> open_ifs_;
  std::size_t line_ = 0;
  std::size_t line_end_ = 0;
  Directives found_;
};

}  // namespace

std::string operand_id(std::string_view operand) { return "__kiln_" + cache::Digest::of(operand).hex(); }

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
