#include "engine/source/macro_guesses.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

constexpr int max_expansions = 256;
constexpr std::size_t max_macro_nesting = 64;

struct MacroToken {
  std::string text;
  bool after_space = false;
};
using MacroTokens = std::vector<MacroToken>;

[[nodiscard]] MacroTokens macro_tokens(std::string_view text) {
  const std::string mask = code_mask(text);
  MacroTokens tokens;
  for (std::size_t at = 0, last = 0; (at = mask.find_first_not_of(" \t", last)) != npos;) {
    std::size_t end = std::max(at + 1, word_end(mask, at));
    if (mask[at] == '"' || mask[at] == '#') end = std::min(mask.find_first_not_of(mask[at], at), mask.size());
    tokens.push_back({std::string(text.substr(at, end - at)), at != last});
    last = end;
  }
  return tokens;
}

[[nodiscard]] std::string spelled(const MacroTokens& tokens) {
  std::string text;
  for (const MacroToken& token : tokens) text += concat(token.after_space && !text.empty() ? " " : "", token.text);
  return text;
}

/// Removes a list in parentheses from the back of `pending`, and returns its items. Item `most` takes all the rest.
[[nodiscard]] std::vector<MacroTokens> take_list(MacroTokens& pending, std::size_t most) {
  std::vector<MacroTokens> items(1);
  pending.pop_back();
  for (int depth = 0; !pending.empty();) {
    MacroToken token = std::move(pending.back());
    pending.pop_back();
    if (token.text == "(") ++depth;
    if (token.text == ")" && --depth < 0) break;
    if (token.text == "," && depth == 0 && items.size() < most) {
      items.emplace_back();
    } else {
      items.back().push_back(std::move(token));
    }
  }
  return items;
}

class Expander {
 public:
  Expander(const Macros& macros, std::size_t& budget) : macros_(macros), budget_(budget) {}

  [[nodiscard]] MacroTokens expand(const MacroTokens& tokens, std::size_t nesting = 0) {
    MacroTokens done;
    MacroTokens pending(tokens.rbegin(), tokens.rend());
    while (!pending.empty() && budget_ != 0 && nesting < max_macro_nesting) {
      --budget_;
      MacroToken name = std::move(pending.back());
      pending.pop_back();
      const std::string* definition = chosen(name.text);
      const bool called = !pending.empty() && pending.back().text == "(";
      if (definition == nullptr || (definition->starts_with('(') && !called)) {
        done.push_back(std::move(name));
        continue;
      }
      MacroTokens body = substitute(*definition, pending, nesting);
      if (!body.empty()) body.front().after_space = name.after_space;
      if (body.size() == 1 && body.front().text == name.text) {
        done.push_back(std::move(name));
      } else {
        pending.insert(pending.end(), body.rbegin(), body.rend());
      }
    }
    return done;
  }

  /// Moves to another choice among the definitions that were used. Returns false if all have been tried.
  [[nodiscard]] bool advance() {
    for (; !choices_.empty(); choices_.pop_back()) {
      Macros::const_iterator& choice = choices_.back();
      if (choice == macros_.lower_bound(choice->first)) continue;
      --choice;
      return true;
    }
    return false;
  }

 private:
  [[nodiscard]] const std::string* chosen(const std::string& name) {
    const auto made = std::ranges::find(choices_, name, [](auto choice) -> const auto& { return choice->first; });
    if (made != choices_.end()) return &(*made)->second;
    if (!macros_.contains(name)) return nullptr;
    return &choices_.emplace_back(std::prev(macros_.upper_bound(name)))->second;
  }

  [[nodiscard]] MacroTokens substitute(const std::string& definition, MacroTokens& pending, std::size_t nesting) {
    MacroTokens body = macro_tokens(definition);
    std::map<std::string, MacroTokens> arguments;
    if (definition.starts_with('(')) {
      std::ranges::reverse(body);
      const std::vector<MacroTokens> parameters = take_list(body, npos);
      std::ranges::reverse(body);
      std::vector<MacroTokens> given = take_list(pending, parameters.size());
      given.resize(parameters.size());
      for (std::size_t i = 0; i < parameters.size() && !parameters[i].empty(); ++i)
        arguments[parameters[i][0].text == "." ? "__VA_ARGS__" : parameters[i][0].text] = std::move(given[i]);
    }
    const auto is = [&](std::size_t i, std::string_view text) { return i < body.size() && body[i].text == text; };
    MacroTokens result;
    bool can_paste = false;
    for (std::size_t i = 0; i < body.size() && budget_ != 0; ++i) {
      if (is(i, "##")) continue;
      const bool pasted = is(i - 1, "##");
      const bool after_space = body[i].after_space && !pasted;
      MacroTokens piece{body[i]};
      if (is(i, "#") && i + 1 < body.size()) {
        piece[0].text = concat('"', spelled(arguments[body[++i].text]), '"');
      } else if (const auto argument = arguments.find(body[i].text); argument != arguments.end()) {
        piece = pasted || is(i + 1, "##") ? argument->second : expand(argument->second, nesting + 1);
      }
      if (!piece.empty()) piece[0].after_space = after_space;
      for (const MacroToken& token : piece) budget_ -= std::min(budget_, token.text.size());
      const bool joins = pasted && can_paste && !piece.empty();
      if (joins) result.back().text += piece[0].text;
      result.insert(result.end(), piece.begin() + (joins ? 1 : 0), piece.end());
      can_paste = !piece.empty() || (pasted && can_paste);
    }
    return result;
  }

  const Macros& macros_;
  std::size_t& budget_;
  std::vector<Macros::const_iterator> choices_;
};

}  // namespace

std::set<std::string> guess_expansions(std::string_view text, const Macros& macros, std::size_t& budget) {
  Expander expander(macros, budget);
  const MacroTokens tokens = macro_tokens(text);
  std::set<std::string> guesses;
  for (int i = 0; i < max_expansions && budget != 0 && (i == 0 || expander.advance()); ++i)
    guesses.insert(spelled(expander.expand(tokens)));
  return guesses;
}

}  // namespace kiln::source
