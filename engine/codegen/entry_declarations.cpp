#include "engine/codegen/entry_declarations.hpp"

#include <algorithm>

#include "engine/codegen/module_source.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

constexpr std::string_view white_space = " \t\n";

void add_declarations(std::string_view file, std::string_view text, std::string_view name,
                      std::vector<EntryDeclaration>& found) {
  if (text.find(name) == npos) return;
  const std::string mask = source::code_mask(text);
  const std::string_view code = mask;
  for (std::size_t at = 0; at < code.size(); at = std::max(at + 1, source::word_end(code, at))) {
    if (code.substr(at, source::word_end(code, at) - at) != name) continue;
    const std::size_t list = code.find_first_not_of(white_space, at + name.size());
    if (list == npos || code[list] != '(') continue;
    const std::size_t start = code.find_last_of(";{}", at) + 1;
    found.push_back({std::string(file), static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n')) + 1,
                     std::string(code.substr(start, at - start)), parameters_in(code.substr(list))});
  }
}

}  // namespace

std::vector<EntryDeclaration> entry_declarations(const CompileRequest& request) {
  std::string_view name = request.kernel().text().entry;
  name = name.substr(0, name.find('<'));
  name.remove_prefix(name.rfind(':') + 1);
  std::vector<EntryDeclaration> found;
  add_declarations(kernel_file_name, request.kernel().text().source, name, found);
  for (const source::SourceFile& header : request.headers().files())
    add_declarations(header.name, header.text, name, found);
  return found;
}

std::vector<std::string> parameters_in(std::string_view list) {
  std::vector<std::string> parameters;
  std::string parameter;
  int depth = 0;
  for (const char c : list) {
    if (std::string_view(")]}>").find(c) != npos) --depth;
    const bool opens = std::string_view("([{<").find(c) != npos;
    if (opens && depth++ == 0) continue;
    if (depth <= 0 || (depth == 1 && c == ',')) {
      if (parameter.ends_with(' ')) parameter.pop_back();
      if (!parameter.empty()) parameters.push_back(parameter);
      if (depth <= 0) break;
      parameter.clear();
    } else if (white_space.find(c) == npos) {
      parameter += c;
    } else if (!parameter.empty() && !parameter.ends_with(' ')) {
      parameter += ' ';
    }
  }
  return parameters;
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t i = 0; i < text.size(); i = std::max(i + 1, source::word_end(text, i))) {
    if (text.substr(i, source::word_end(text, i) - i) == word) return true;
  }
  return false;
}

}  // namespace kiln::codegen
