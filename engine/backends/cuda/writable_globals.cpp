#include "engine/backends/cuda/writable_globals.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <vector>

#include "engine/backends/cuda/ptx/lexer.hpp"
#include "engine/backends/variable.hpp"

namespace kiln::cuda {
namespace {

using Words = std::vector<std::string_view>;
using Names = std::unordered_set<std::string_view>;

/// Reads a statement, and returns its opcode or directives and then its operands. Labels and predicates are left out.
[[nodiscard]] Words take_statement(ptx::Lexer& lexer) {
  Words words;
  while (!lexer.done() && !lexer.accept(';')) {
    if (lexer.peek() == ".loc") {
      lexer.skip_line();  // Line information has no semicolon.
    } else if (lexer.accept('@')) {
      lexer.accept('!');
      if (!lexer.done()) lexer.take();
    } else if (const std::string_view token = lexer.take(); ptx::is_word(token) && !lexer.accept(':')) {
      words.push_back(token);
    }
  }
  return words;
}

[[nodiscard]] bool has(const Words& words, std::string_view word) { return std::ranges::count(words, word) > 0; }

/// The variable that a statement declares in global memory, or nothing if it is kiln's or the compiler's own.
[[nodiscard]] std::string_view declared_variable(const Words& words) {
  if (!has(words, ".global") || has(words, ".param")) return {};
  const auto name = std::find_if(std::ranges::find(words, ".global"), words.end(), ptx::is_name);
  return name == words.end() || backend::is_generated(*name) ? std::string_view() : *name;
}

/// Whether a function does anything but load through one of `addresses`, or through one computed from them.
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
  Names variables;
  std::vector<std::vector<Words>> functions(1);
  for (ptx::Lexer lexer(ptx); !lexer.done();) {
    Words words = take_statement(lexer);
    if (has(words, ".entry") || has(words, ".func")) functions.emplace_back();
    if (const std::string_view name = declared_variable(words); !name.empty()) {
      variables.insert(name);
      // The rest is its initial value, which may hold the address of another variable.
      std::erase(words, name);
    }
    functions.back().push_back(std::move(words));
  }
  return std::ranges::any_of(functions, [&](const auto& function) { return may_write(function, variables); });
}

}  // namespace kiln::cuda
