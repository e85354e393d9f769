#include "engine/explain/compile_errors.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/module_source.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

using codegen::Mirrors;

constexpr std::string_view mirror_prefix = "__kiln_mirror";
constexpr std::string_view alias_prefix = "__kiln_type";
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
  return line.starts_with(codegen::generated_file) || line.starts_with(codegen::prelude_file);
}

/// NVRTC's list of instantiations ends in the entry point, which tells a user nothing.
[[nodiscard]] bool is_entry_point_instantiation(std::string_view line) {
  return contains(line, "instantiation of") && contains(line, "__kiln_call");
}

[[nodiscard]] bool is_about_copy_guard(std::string_view line) {
  return contains(line, "note: ") && (contains(line, "__kiln_guard") || contains(line, "marked deleted here"));
}

[[nodiscard]] std::string without_generated_locations(std::string line) {
  const std::string file = concat(" of ", codegen::generated_file);
  line = replace_all(line, concat(" of ", codegen::prelude_file), file);
  for (std::size_t end = line.find(file); end != npos; end = line.find(file)) {
    const std::size_t declared = line.rfind(" (declared at line ", end);
    const std::size_t begin = declared != npos ? declared : std::min(line.rfind(" at line ", end), end);
    line.erase(begin, end + file.size() + (declared != npos ? 1 : 0) - begin);
  }
  return line;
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
    if ((is_quote && (generated || contains(line, "__kiln_"))) || is_entry_point_instantiation(line)) continue;
    if (contains(line, "detected in the compilation of") || contains(line, "errors generated") ||
        contains(line, "error generated"))
      continue;
    if (is_about_generated_code(line)) {
      if (contains(line, "note: in instantiation of") || is_about_copy_guard(line)) continue;
      line.remove_prefix(std::min(line.find(": ") + 2, line.size()));
    }
    kept += concat(without_generated_locations(std::string(line)), '\n');
  }
  return kept;
}

/// Spells out each alias that the mirrors define.
[[nodiscard]] std::string without_aliases(std::string_view log, const Mirrors& mirrors) {
  std::string result;
  for (std::size_t at = log.find(alias_prefix); at != npos; at = log.find(alias_prefix)) {
    const std::string_view alias = log.substr(at, source::word_end(log, at) - at);
    result += log.substr(0, at);
    log.remove_prefix(at + alias.size());
    for (const std::string_view wrapper : {"__kiln_deferred<__kiln_dependent, ", "__kiln_deferred<__kiln_D, "}) {
      if (!result.ends_with(wrapper) || !log.starts_with('>')) continue;
      result.resize(result.size() - wrapper.size());
      log.remove_prefix(1);
    }
    const std::string lead = concat("using ", alias, " = ");
    const std::string_view definitions = mirrors.definitions;
    const std::size_t found = definitions.find(lead);
    const std::string_view rest = found == npos ? alias : definitions.substr(found + lead.size());
    result += rest.substr(0, rest.find(';'));
  }
  return result.append(log);
}

/// The mirror whose name starts the text, and the length of that name.
[[nodiscard]] std::pair<const Mirrors::Type*, std::size_t> mirror_at(std::string_view text, const Mirrors& mirrors) {
  std::size_t number = mirrors.types.size();
  const char* end = std::from_chars(text.data() + mirror_prefix.size(), text.data() + text.size(), number).ptr;
  return {number < mirrors.types.size() ? &mirrors.types[number] : nullptr,
          static_cast<std::size_t>(end - text.data())};
}

[[nodiscard]] std::string with_member_paths(std::string log, const Mirrors& mirrors) {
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
  return result.append(rest);
}

/// With its alias spelled out, a type would be named twice: 'T' (aka 'T').
[[nodiscard]] std::string without_repeated_types(std::string_view log) {
  constexpr std::string_view lead = " (aka ";
  std::string result;
  for (std::size_t at = log.find(lead); at != npos; at = log.find(lead)) {
    result += log.substr(0, at);
    log.remove_prefix(at + lead.size());
    const std::string_view type = log.substr(0, log.find(')'));
    if (type.size() < log.size() && result.ends_with(type)) {
      log.remove_prefix(type.size() + 1);
    } else {
      result += lead;
    }
  }
  return result.append(log);
}

[[nodiscard]] std::string with_plain_names(std::string log) {
  for (const auto& [generated, plain] : {std::pair("__kiln_unknown", "{element of an empty vector}"),
                                         {"__kiln_span<", "kiln::Span<"},
                                         {"__kiln_private_storage::__", ""},
                                         {"__kiln_complex<", "kiln::Complex<"}}) {
    log = replace_all(log, generated, plain);
  }
  for (const std::string_view form :
       {"array", "stored", "folded", "empty", "indirect", "dynamic", "private", "direct", "in_vector", "arena_array"}) {
    log = replace_all(log, concat("__kiln_", form, '<'), concat(form, '<'));
  }
  return without_repeated_types(log);
}

/// The generated lines at which the compiler found an error, other than a forbidden copy.
[[nodiscard]] std::vector<std::string_view> failed_generated_lines(std::string_view log) {
  const std::vector<std::string_view> lines = lines_of(log);
  std::vector<std::string_view> quotes;
  bool wanted = false;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (is_caret_line(lines[i + 1])) {
      if (std::exchange(wanted, false)) quotes.push_back(lines[i]);
    } else if (contains(lines[i], "error: ")) {
      wanted = lines[i].starts_with(codegen::generated_file) && !contains(lines[i], "deleted");
    }
  }
  return quotes;
}

[[nodiscard]] bool has_word(std::string_view line, std::string_view word) {
  for (std::size_t i = 0; i < line.size(); i = std::max(i + 1, source::word_end(line, i))) {
    if (line.substr(i, source::word_end(line, i) - i) == word) return true;
  }
  return false;
}

[[nodiscard]] std::string advice_on_macros(std::string_view log, const codegen::CompileRequest& request) {
  for (const std::string_view line : failed_generated_lines(log)) {
    for (const Define& define : request.kernel().text().defines) {
      if (!has_word(line, define.name)) continue;
      return concat("The macro ", define.name, " also replaces a name in the closure's types. Rename the macro\n");
    }
  }
  return "";
}

[[nodiscard]] std::string advice_on_constants(std::string_view log) {
  if (!contains(log, "constant expression") && !contains(log, "must have a constant value")) return "";
  return "A constant expression reaches a folded member through its type: kiln::type_of<decltype(m.grid)>::nx, or "
         "kiln::type_of<decltype(m.optional)>::has_value()\n";
}

[[nodiscard]] std::string advice_on_copies(std::string_view log, const Mirrors& mirrors) {
  for (const std::string_view line : lines_of(log)) {
    const std::size_t at = line.find(mirror_prefix);
    if (at == npos || !contains(line, "deleted")) continue;
    const Mirrors::Type* type = mirror_at(line.substr(at), mirrors).first;
    if (type == nullptr || type->bytes <= codegen::max_copyable_bytes) continue;
    return concat(type->path, " is ", with_commas(type->bytes),
                  " bytes, too large to copy to each thread's stack. Take it by reference: const auto&\n");
  }
  return "";
}

[[nodiscard]] std::string advice_on_call(std::string_view log, const codegen::CompileRequest& request) {
  const std::string call = concat("::", request.kernel().text().entry, '(');
  const auto is_call = [&](std::string_view line) { return contains(line, call); };
  if (std::ranges::none_of(failed_generated_lines(log), is_call)) return "";
  const int rank = request.spec().form.rank;
  return concat("The launch calls ", request.kernel().text().entry, " with ", rank,
                rank == 1 ? " kiln::index value" : " kiln::index values", " and then ",
                layout::describe(request.spec().shape),
                ". The source must define it, and can take each argument as const auto&\n");
}

}  // namespace

std::string explain_failure(std::string_view raw_log, const codegen::CompileRequest& request,
                            const source::HeaderSet& headers, const Mirrors& mirrors) {
  const std::filesystem::path& file = request.kernel().file();
  const std::string log = without_aliases(raw_log, mirrors);
  std::string text = headers.with_real_paths(with_plain_names(with_member_paths(without_generated_text(log), mirrors)));
  text = replace_all(text, codegen::kernel_file_name, file.empty() ? "source" : file.string());
  if (text.size() > max_log_bytes) text = text.substr(0, text.rfind('\n', max_log_bytes) + 1) + "(and more)\n";
  text += advice_on_copies(log, mirrors) + advice_on_call(log, request) + advice_on_macros(log, request) +
          advice_on_constants(log);
  if (contains(log, "__kiln_unknown")) {
    text +=
        "A vector is empty, and its element's members can't be learnt from a default-constructed one. Give that "
        "type's adapt rule a `static T prototype()` that returns a sample, or loop with kiln::for_each\n";
  }
  text = replace_all(text, "\n\n", "\n");
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string explain_output(std::string_view log, const codegen::CompileRequest& request,
                           const source::HeaderSet& headers, const Mirrors& mirrors) {
  return explain_failure(log, request, headers, mirrors);
}

}  // namespace kiln::explain
