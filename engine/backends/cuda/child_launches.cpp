#include "engine/backends/cuda/child_launches.hpp"

#include <algorithm>
#include <cctype>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"
#include "engine/support/text_decoder.hpp"

namespace kiln::cuda {
namespace {

/// It comes before the prelude, where `__global__` still has its meaning.
constexpr std::string_view child_kernel =
    "template <class __kiln_F, class... __kiln_A> __global__ void __kiln_child(__kiln_F __kiln_f, __kiln_A... "
    "__kiln_a) "
    "{ __kiln_f(__kiln_a...); }\n";
constexpr std::string_view between_tokens = " \t\n\\";

[[nodiscard]] std::string_view without_trailing_blanks(std::string_view code) {
  return code.substr(0, code.find_last_not_of(between_tokens) + 1);
}

/// Drops the brackets at the end of the code, with all that they enclose.
[[nodiscard]] std::string_view without_brackets(std::string_view code, char open, char close) {
  for (int depth = 0; !code.empty() && (depth != 0 || code.back() == close); code.remove_suffix(1)) {
    depth += code.back() == close ? 1 : code.back() == open ? -1 : 0;
    if (depth == 0) return code.substr(0, code.size() - 1);
  }
  return code;
}

/// Returns where the kernel's name begins, with its namespaces and template arguments, in code that ends with it.
[[nodiscard]] std::size_t start_of_kernel(std::string_view code) {
  code = without_trailing_blanks(code);
  if (code.ends_with(')')) return without_brackets(code, '(', ')').size();
  const auto in_word = [](char c) { return !is_ascii(c) || c == '_' || c == '#' || std::isalnum(c) != 0; };
  for (;;) {
    if (code.ends_with('>')) code = without_trailing_blanks(without_brackets(code, '<', '>'));
    while (!code.empty() && in_word(code.back())) code.remove_suffix(1);
    if (!code.ends_with("::")) return code.size();
    code.remove_suffix(2);
  }
}

/// Returns whether the text had a launch.
bool rewrite_launches_in(std::string& text) {
  if (text.find("<<<") == npos) return false;
  const std::string mask = source::code_mask(text);
  const std::string_view code = mask;
  std::string rewritten;
  std::size_t done = 0;
  for (std::size_t open = code.find("<<<"); open != npos; open = code.find("<<<", open + 3)) {
    const std::size_t start = done + start_of_kernel(code.substr(done, open - std::min(open, done)));
    std::size_t arguments = open;
    do {
      arguments = code.find(">>>", arguments + 1);
    } while (arguments != npos && code.substr(arguments + 3).starts_with('>'));
    if (arguments != npos) arguments = code.find_first_not_of(between_tokens, arguments + 3);
    const std::string_view kernel = without_trailing_blanks(code.substr(start, open - std::min(open, start)));
    if (arguments == npos || code[arguments] != '(' || kernel.empty() || kernel == "operator") continue;
    const std::size_t first = code.find_first_not_of(between_tokens, arguments + 1);
    rewritten += concat(text.substr(done, start - done), "__kiln_child", text.substr(open, arguments + 1 - open),
                        "[=](auto... __kiln_a) { ", text.substr(start, open - start), "(__kiln_a...); }",
                        first != npos && code[first] == ')' ? "" : ", ");
    done = arguments + 1;
  }
  text.replace(0, done, rewritten);
  return done != 0;
}

}  // namespace

void rewrite_child_launches(backend::CompileJob& job) {
  bool any = rewrite_launches_in(job.source);
  for (backend::SourceFile& header : job.headers) any |= rewrite_launches_in(header.text);
  if (any) job.source.insert(0, child_kernel);
}

}  // namespace kiln::cuda
