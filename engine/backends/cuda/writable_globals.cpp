#include "engine/backends/cuda/writable_globals.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/source/code_mask.hpp"

namespace kiln::cuda {
namespace {

using Words = std::vector<std::string_view>;
using Names = std::unordered_set<std::string_view>;

/// A statement's opcode or directives, then its operands. Labels and predicates are left out.
[[nodiscard]] Words words_of(std::string_view statement) {
  constexpr std::string_view separators = " \t\n,[](){}+-=|";
  Words words;
  for (std::size_t at = 0; (at = statement.find_first_not_of(separators, at)) != std::string_view::npos;) {
    const std::string_view word = statement.substr(at, statement.find_first_of(separators, at) - at);
    if (!word.starts_with('@') && !word.ends_with(':')) words.push_back(word);
    at += word.size();
  }
  return words;
}

[[nodiscard]] bool has(const Words& words, std::string_view word) { return std::ranges::count(words, word) > 0; }

/// The variable that a statement declares in global memory, if it is the user's.
[[nodiscard]] std::string_view declared_variable(const Words& words) {
  if (!has(words, ".global") || has(words, ".param")) return {};
  auto name = std::ranges::find(words, ".global");
  name = std::find_if(name, words.end(), [](std::string_view word) { return word.find_first_of(".0123456789") != 0; });
  if (name == words.end() || name->starts_with('$') || name->starts_with("__")) return {};
  return name->find("__kiln") == std::string_view::npos ? *name : std::string_view();
}

/// Whether a function uses an address that derives from one of `addresses` for more than loading.
[[nodiscard]] bool may_write(const std::vector<Words>& function, Names addresses) {
  constexpr std::array<std::string_view, 6> arithmetic{"mov", "cvta", "add", "sub", "mad", "selp"};
  for (std::size_t known = 0; known != addresses.size();) {
    known = addresses.size();
    for (const Words& words : function) {
      if (std::ranges::none_of(words, [&](std::string_view word) { return addresses.contains(word); })) continue;
      const std::string_view opcode = words[0].substr(0, words[0].find('.'));
      if (std::ranges::count(arithmetic, opcode) > 0) {
        addresses.insert(words[1]);
      } else if (opcode != "ld" && opcode != "ldu" && opcode != "setp") {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool has_writable_globals(std::string_view ptx) {
  if (ptx.find(".global ") == std::string_view::npos) return false;
  const std::string code = source::code_mask(ptx);
  Names variables;
  std::vector<std::vector<Words>> functions(1);
  for (std::string_view rest = code; !rest.empty();) {
    // Line information has no semicolon.
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
    const std::string_view statement = rest.substr(0, rest.find(rest.starts_with(".loc") ? '\n' : ';'));
    rest.remove_prefix(std::min(statement.size() + 1, rest.size()));
    Words words = words_of(statement);
    if (has(words, ".entry") || has(words, ".func")) functions.emplace_back();
    if (const std::string_view name = declared_variable(words); !name.empty()) {
      variables.insert(name);
      // What is left is its initial value, which may hold another's address.
      std::erase(words, name);
    }
    functions.back().push_back(std::move(words));
  }
  return std::ranges::any_of(functions, [&](const auto& function) { return may_write(function, variables); });
}

}  // namespace kiln::cuda
