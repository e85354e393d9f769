#include "engine/explain/compile_errors.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <set>
#include <utility>

#include "engine/codegen/entry_declarations.hpp"
#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/module_source.hpp"
#include "engine/explain/call_messages.hpp"
#include "engine/explain/host_code.hpp"
#include "engine/explain/messages.hpp"
#include "engine/explain/places.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

using codegen::Mirrors;

constexpr std::string_view mirror_prefix = "__kiln_mirror";
constexpr std::string_view alias_prefix = "__kiln_type";
constexpr std::string_view unplaced_note = "note: could not determine the original source location for ";
constexpr std::size_t max_log_bytes = 16'384;

[[nodiscard]] bool is_in_generated_code(const Message& message) {
  const std::string_view file = message.file();
  return file == codegen::generated_file || file == codegen::prelude_file || file.starts_with("kiln/cpu/") ||
         file.starts_with("<kiln>/") || file.starts_with("__kiln_");
}

/// A list of instantiations ends in the entry point.
[[nodiscard]] bool is_entry_point_instantiation(std::string_view line) {
  return contains(line, "instantiation of") && contains(line, "__kiln_call");
}

/// Whether a note tells a user nothing: it lists kiln's own calls, or the member that forbids a copy.
[[nodiscard]] bool is_needless(const Message& note) {
  if (note.words.starts_with(unplaced_note) || is_entry_point_instantiation(note.words)) return true;
  return is_in_generated_code(note) &&
         (note.words.starts_with("note: in instantiation of") || contains(note.words, "__kiln_guard") ||
          contains(note.words, "marked deleted here") || contains(note.words, "__kiln_call_checked"));
}

[[nodiscard]] std::string without_generated_locations(std::string text) {
  constexpr std::string_view declared = " (declared";
  const std::string file = concat(" of ", codegen::generated_file);
  text = replace_all(text, concat(" of ", codegen::prelude_file), file);
  for (std::size_t end = text.find(file); end != npos; end = text.find(file)) {
    const std::size_t begin = std::min(text.rfind(" at line ", end), end);
    const std::size_t lead = std::string_view(text).substr(0, begin).ends_with(declared) ? declared.size() : 0;
    text.erase(begin - lead, end + file.size() + (lead != 0 ? 1 : 0) - (begin - lead));
  }
  return text;
}

/// Drops what quotes generated code, and its line numbers. The message's own words always stay.
[[nodiscard]] Message without_generated_text(Message message) {
  // After a #line directive, Clang puts a remark at the start of its function, and the true place in a note.
  if (message.severity == Severity::remark && !message.notes.empty() &&
      message.notes.front().words.starts_with(unplaced_note)) {
    message.place = message.notes.front().words.substr(unplaced_note.size());
    message.quote = {};
  }
  if (is_in_generated_code(message)) message.place = message.quote = {};
  if (contains(message.quote, "__kiln_")) message.quote = {};
  std::erase_if(message.after,
                [](std::string_view line) { return line.starts_with(' ') && is_entry_point_instantiation(line); });
  std::erase_if(message.notes, is_needless);
  for (Message& note : message.notes) note = without_generated_text(std::move(note));
  return message;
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

/// Joins the messages, each only once, in the user's terms. Files keep the names that the compiler has for them.
[[nodiscard]] std::string in_plain_words(const std::vector<std::string>& messages, const Mirrors& mirrors) {
  std::set<std::string_view> seen;
  std::string text;
  for (const std::string& message : messages) {
    if (seen.insert(message).second) text += message;
  }
  return with_plain_names(with_member_paths(without_generated_locations(std::move(text)), mirrors));
}

/// If an option made an error of a warning about kiln's own code, a line that names the option.
[[nodiscard]] std::string refused_option(const Message& error) {
  if (!is_in_generated_code(error) || !contains(error.words, "[-Werror,-W")) return "";
  return concat("error: the option \"", error.kind(),
                "\" can't be honoured as an error, since it applies to kiln's own ",
                "code too. Add \"-Wno-error=", error.kind().substr(2), "\"\n");
}

/// Whether the compiler found this error in a generated line, and it isn't a forbidden copy.
[[nodiscard]] bool is_at_generated_line(const Message& message) {
  return message.severity == Severity::error && message.file() == codegen::generated_file &&
         !contains(message.words, "deleted") && refused_option(message).empty();
}

[[nodiscard]] std::string advice_on_macros(const std::vector<Message>& messages,
                                           const codegen::CompileRequest& request) {
  for (const Message& message : messages) {
    for (const Define& define : request.kernel().text().defines) {
      if (!is_at_generated_line(message) || !codegen::has_word(message.quote, define.name)) continue;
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
  for (const auto& each : std::views::split(log, '\n')) {
    const std::string_view line(each.begin(), each.end());
    const std::size_t at = line.find(mirror_prefix);
    if (at == npos || !contains(line, "deleted")) continue;
    const Mirrors::Type* type = mirror_at(line.substr(at), mirrors).first;
    if (type == nullptr || type->bytes <= codegen::max_copyable_bytes) continue;
    return concat(type->path, " is ", with_commas(type->bytes),
                  " bytes, too large to copy to each thread's stack. Take it by reference: const auto&\n");
  }
  return "";
}

[[nodiscard]] std::string advice_on_call(const std::vector<Message>& messages, const codegen::CompileRequest& request) {
  const std::string& entry = request.kernel().text().entry;
  const auto is_call = [&](const Message& message) {
    return is_at_generated_line(message) && contains(message.quote, concat("::", entry, '('));
  };
  if (std::ranges::none_of(messages, is_call)) return "";
  return concat("The launch calls ", entry, " with ", what_is_passed(request),
                ". The source must define it, and can take each argument as const auto&\n");
}

/// What the user is to see of a message, which is nothing for a warning about kiln's own code.
[[nodiscard]] std::string for_the_user(const Message& message, const codegen::CompileRequest& request) {
  if (std::string line = narrowing(message, request); !line.empty()) return line;
  if (std::string line = refused_option(message); !line.empty()) return line;
  if (message.severity == Severity::warning && is_in_generated_code(message)) return "";
  if (message.severity == Severity::note && is_needless(message)) return "";
  return without_generated_text(message).text();
}

}  // namespace

std::string explain_failure(std::string_view raw_log, const codegen::CompileRequest& request,
                            const source::HeaderSet& headers, const Mirrors& mirrors) {
  const std::string log = without_aliases(raw_log, mirrors);
  std::vector<Message> messages = messages_in(log);
  std::string count;
  for (const Message& message : messages) {
    if (count.empty()) count = wrong_count(message, request);
  }
  // Warnings in kiln's code may follow from any error, and its other errors follow from a wrong count.
  std::erase_if(messages, [&](const Message& message) {
    if (message.severity == Severity::warning) return is_in_generated_code(message);
    return !count.empty() && (is_in_generated_code(message) || contains(message.quote, "__kiln_"));
  });
  // Errors go first, so that they are what stays of a long log.
  std::ranges::stable_partition(messages, [](const Message& message) { return message.severity == Severity::error; });
  std::vector<std::string> texts{count};
  for (const Message& message : messages) texts.push_back(for_the_user(message, request));

  const std::filesystem::path& file = request.kernel().file();
  const auto with_real_names = [&](std::string_view text) {
    return replace_all(headers.with_real_paths(text), codegen::kernel_file_name,
                       file.empty() ? "source" : file.string());
  };
  std::string text = with_real_names(in_plain_words(texts, mirrors));
  if (text.size() > max_log_bytes) text = text.substr(0, text.find('\n', max_log_bytes) + 1) + "(and more)\n";
  text += with_real_names(advice_on_host_code(messages, request, headers, mirrors));
  text += advice_on_copies(log, mirrors) + advice_on_call(messages, request) + advice_on_macros(messages, request) +
          advice_on_constants(log);
  if (contains(log, "__kiln_unknown")) {
    text +=
        "A vector is empty, and its element's members can't be learnt from a default-constructed one. Give that "
        "type's adapt rule a `static T prototype()` that returns a sample, or loop with kiln::for_each\n";
  }
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string explain_output(std::string_view raw_log, const codegen::CompileRequest& request, const Mirrors& mirrors) {
  const std::string log = without_aliases(raw_log, mirrors);
  std::vector<std::string> texts;
  for (const Message& message : messages_in(log)) texts.push_back(for_the_user(message, request));
  return without_host_files(in_plain_words(texts, mirrors), request.spec().shape);
}

}  // namespace kiln::explain
