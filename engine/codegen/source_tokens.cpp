#include "engine/codegen/source_tokens.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {

std::vector<TokenRun> token_runs(std::string_view text) {
  const std::string mask = source::code_mask(text);
  const std::string_view code = mask;
  std::vector<TokenRun> runs(1);
  bool in_directive = false;
  for (std::size_t at = 0, length = 0; at < code.size(); at += length) {
    const std::string_view rest = code.substr(at);
    length = rest.starts_with("...")                              ? 3
             : rest.starts_with("::") || rest.starts_with("\\\n") ? 2
                                                                  : std::max<std::size_t>(source::word_end(rest, 0), 1);
    if (rest[0] == (in_directive ? '\n' : '#')) {
      in_directive = !in_directive;
      runs.emplace_back();
    }
    if (std::string_view(" \t\n\r\f\v\\\"'").find(rest[0]) == npos)
      runs.back().tokens.push_back({text.substr(at, length), at});
  }
  std::erase_if(runs, [](const TokenRun& run) { return run.tokens.empty(); });
  return runs;
}

Spellings spellings_of(Spellings qualifiers, std::string_view source, std::span<const source::SourceFile> headers) {
  const auto add_macros = [&](std::string_view text) {
    if (!mentions(text, qualifiers)) return;
    for (const TokenRun& run : token_runs(text)) {
      const std::size_t last = run.tokens.size() - (run.tokens.back().text == "const" ? 2 : 1);
      if (run.directive() == "define" && last == (run.at(3) == "const" ? 4 : 3) && qualifiers.contains(run.at(last)))
        qualifiers.emplace(run.at(2));
    }
  };
  for (std::size_t known = 0; std::exchange(known, qualifiers.size()) != qualifiers.size();) {
    add_macros(source);
    for (const source::SourceFile& header : headers) add_macros(header.text);
  }
  return qualifiers;
}

bool mentions(std::string_view text, const Spellings& spellings) {
  return std::ranges::any_of(spellings, [&](const std::string& word) { return text.find(word) != npos; });
}

}  // namespace kiln::codegen
