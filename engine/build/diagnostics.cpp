#include "engine/build/diagnostics.hpp"

#include <algorithm>
#include <charconv>

#include "engine/build/module_source.hpp"
#include "engine/support/text.hpp"

namespace kiln::build {
namespace {

constexpr std::string_view mirror_prefix = "__kiln_mirror";
constexpr std::size_t max_log_bytes = 16'384;

[[nodiscard]] bool contains(std::string_view text, std::string_view part) { return text.find(part) != npos; }

[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

/// Both compilers quote a source line above a line that marks a column.
[[nodiscard]] bool is_caret_line(std::string_view line) {
  return contains(line, "^") && line.find_first_not_of(" \t|~^") == npos;
}

[[nodiscard]] bool is_about_generated_code(std::string_view line) {
  return line.starts_with(closure::generated_file) || line.starts_with("kiln-prelude");
}

/// NVRTC's trail of instantiations ends in the entry point, which tells a user nothing.
[[nodiscard]] bool is_trail_in_entry_point(std::string_view line) {
  return contains(line, "instantiation of") && contains(line, "__kiln_call");
}

/// Drops what quotes generated code, and its line numbers.
[[nodiscard]] std::string without_generated_text(std::string_view log) {
  const std::vector<std::string_view> lines = lines_of(log);
  std::string kept;
  bool generated = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::string_view line = lines[i];
    const bool is_quote = is_caret_line(line) || (i + 1 < lines.size() && is_caret_line(lines[i + 1]));
    if (!is_quote && !line.starts_with(' ')) generated = is_about_generated_code(line);
    if ((is_quote && (generated || contains(line, "__kiln_"))) || is_trail_in_entry_point(line)) continue;
    if (contains(line, "detected in the compilation of") || contains(line, "errors generated") ||
        contains(line, "error generated"))
      continue;
    if (is_about_generated_code(line)) {
      if (contains(line, "note: in instantiation of")) continue;
      line.remove_prefix(std::min(line.find(": ") + 2, line.size()));
    }
    const std::size_t place = line.find(" at line ");
    if (place != npos && line.ends_with(concat(" of ", closure::generated_file))) line = line.substr(0, place);
    kept += concat(line, '\n');
  }
  return kept;
}

/// The mirror whose name starts the text, and the length of that name.
[[nodiscard]] std::pair<const closure::Mirrors::Type*, std::size_t> mirror_at(std::string_view text,
                                                                              const closure::Mirrors& mirrors) {
  std::size_t number = mirrors.types.size();
  const char* end = std::from_chars(text.data() + mirror_prefix.size(), text.data() + text.size(), number).ptr;
  return {number < mirrors.types.size() ? &mirrors.types[number] : nullptr,
          static_cast<std::size_t>(end - text.data())};
}

[[nodiscard]] std::string with_member_paths(std::string log, const closure::Mirrors& mirrors) {
  for (const std::string_view noise : {"<__kiln_dependent>", "<__kiln_D>", " [with __kiln_D=__kiln_dependent]"})
    log = replace_all(log, noise, "");
  std::string result;
  std::string_view rest = log;
  for (std::size_t at = rest.find(mirror_prefix); at != npos; at = rest.find(mirror_prefix)) {
    const auto [type, length] = mirror_at(rest.substr(at), mirrors);
    result += concat(rest.substr(0, at),
                     type != nullptr ? concat("{", type->path, "}") : std::string(rest.substr(at, length)));
    rest.remove_prefix(at + length);
    if (rest.starts_with("<>")) rest.remove_prefix(2);
  }
  return replace_all(result.append(rest), "__kiln_unknown", "{element of an empty vector}");
}

[[nodiscard]] std::string advice_on_copies(std::string_view log, const closure::Mirrors& mirrors) {
  for (const std::string_view line : lines_of(log)) {
    const std::size_t at = line.find(mirror_prefix);
    if (at == npos || !contains(line, "deleted")) continue;
    const closure::Mirrors::Type* type = mirror_at(line.substr(at), mirrors).first;
    if (type == nullptr || type->bytes <= closure::max_copyable_bytes) continue;
    return concat(type->path, " is ", with_commas(type->bytes),
                  " bytes, too large to copy to each thread's stack. Take it by reference: const auto&\n");
  }
  return "";
}

[[nodiscard]] std::string advice_on_call(std::string_view log, const Recipe& recipe) {
  const std::vector<std::string_view> lines = lines_of(log);
  const bool call_failed = std::ranges::any_of(lines, [](std::string_view line) {
    return line.starts_with(closure::generated_file) && contains(line, "error") && !contains(line, "deleted");
  });
  if (!call_failed) return "";
  const auto count = [](std::size_t number, std::string_view noun) {
    return concat(number, " ", noun, number == 1 ? "" : "s");
  };
  return concat("The launch calls ", recipe.kernel().text().entry, " with ",
                count(static_cast<std::size_t>(recipe.spec().form.rank), "kiln::index value"), " and then ",
                count(recipe.spec().shape.children.size(), "argument"),
                ". The source must define it, and can take each argument as const auto&\n");
}

}  // namespace

std::string explain_failure(std::string_view log, const Recipe& recipe, const source::HeaderSet& headers,
                            const closure::Mirrors& mirrors) {
  const std::filesystem::path& file = recipe.kernel().file();
  std::string text = headers.with_real_paths(with_member_paths(without_generated_text(log), mirrors));
  text = replace_all(text, kernel_file_name, file.empty() ? "source" : file.string());
  if (text.size() > max_log_bytes) text = text.substr(0, text.rfind('\n', max_log_bytes) + 1) + "(and more)\n";
  text += advice_on_copies(log, mirrors) + advice_on_call(log, recipe);
  if (contains(log, "__kiln_unknown")) {
    text +=
        "A vector is empty, and its element's members can't be learnt from a default-constructed one. Give that "
        "type's adapt rule a `static T prototype()` that returns a sample\n";
  }
  text = replace_all(text, "\n\n", "\n");
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace kiln::build
