#include "engine/codegen/grid_constant.hpp"

#include <optional>
#include <set>
#include <string>

#include "engine/codegen/source_tokens.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

/// Where the "&" goes in the parameter that has a marker at this token. Function pointers and arrays are left alone.
[[nodiscard]] std::optional<std::size_t> place_of_ampersand(const TokenRun& run, std::size_t marker,
                                                            const Spellings& markers) {
  std::size_t end = marker;
  // Inside parentheses, "<" and ">" may be operators.
  for (int angles = 0, parentheses = 0; angles > 0 || !is_one_of(run.at(end), {",", ")", "=", ""}); ++end) {
    if (run.at(end).empty() || (angles == 0 && is_one_of(run.at(end), {"(", "[", "&", ";", "{"}))) return std::nullopt;
    parentheses += run.at(end) == "(" ? 1 : run.at(end) == ")" ? -1 : 0;
    if (parentheses == 0) angles += run.at(end) == "<" ? 1 : run.at(end) == ">" ? -1 : 0;
  }
  // A parameter that a directive cuts in two is left alone too.
  if (run.at(end).empty()) return std::nullopt;
  const auto is_qualifier = [&](std::size_t i) {
    return markers.contains(run.at(i)) || is_one_of(run.at(i), {"const", "volatile", "__restrict__", "__restrict"});
  };
  // The last word is the parameter's name if a whole type comes before it.
  std::size_t name = end - 1;
  std::size_t type = name - 1;
  while (is_qualifier(type)) --type;
  const bool named = source::word_end(run.at(name), 0) != 0 && !is_qualifier(name) &&
                     !is_one_of(run.at(name), {"char", "short", "int", "long", "double"}) &&
                     !is_one_of(run.at(type), {"", "(", ",", "::", "struct", "class", "union", "enum"});
  if (!named) name = end;
  if (run.at(name - 1) == "...") --name;
  const SourceToken& before = run.tokens[name - 1];
  return before.offset + before.text.size();
}

void add_ampersands(std::string& text, const Spellings& markers) {
  if (!mentions(text, markers)) return;
  std::set<std::size_t> places;
  for (const TokenRun& run : token_runs(text)) {
    const bool is_macro = run.directive() == "define";
    if (!run.directive().empty() && (!is_macro || markers.contains(run.at(2)))) continue;
    for (std::size_t i = 0; i < run.tokens.size(); ++i) {
      // Alone in parentheses, it is the attribute's name.
      if (!markers.contains(run.at(i)) || (run.at(i - 1) == "(" && run.at(i + 1) == ")")) continue;
      if (const auto place = place_of_ampersand(run, i, markers)) places.insert(*place);
    }
  }
  std::string result;
  std::size_t done = 0;
  for (const std::size_t place : places) {
    result += concat(std::string_view(text).substr(done, place - done), '&');
    done = place;
  }
  text = result.append(text, done);
}

}  // namespace

void take_grid_constants_by_reference(backend::CompileJob& job) {
  const Spellings markers = spellings_of({"__grid_constant__"}, job.source, job.headers);
  add_ampersands(job.source, markers);
  for (backend::SourceFile& header : job.headers) add_ampersands(header.text, markers);
}

}  // namespace kiln::codegen
