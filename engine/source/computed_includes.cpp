#include "engine/source/computed_includes.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <sstream>

#include "engine/source/directives.hpp"
#include "engine/source/macro_guesses.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

constexpr std::size_t max_lookups = 10'000;
constexpr std::size_t max_guesses = max_lookups / 2;
constexpr std::size_t budget_for_all_guesses = 400'000;
constexpr std::size_t budget_for_one_operand = 4'000;
constexpr std::string_view lookup_start = "__kiln_lookup ";
constexpr std::string_view lookup_end = "__kiln_end";
constexpr std::string_view probe_end = "the end of the probe";
/// Stands for the operand of a `__has_include` in a macro.
constexpr std::string_view any_operand = "__kiln_any";

// No macro can put a prefix inside a name's quotes or brackets, so the whole name goes inside new brackets. A name in
// brackets brings the closing one itself.
constexpr std::string_view naming_macros =
    "#define __kiln_quoted(at, ...) <__kiln_at:at:__VA_ARGS__>\n"
    "#define __kiln_angled(at, ...) <__kiln_at:at:__VA_ARGS__\n"
    "#define __kiln_has(at, ...) (__has_include(__kiln_quoted(at, __VA_ARGS__)) || __has_include(__VA_ARGS__))\n";
// The parser skips the arguments of an attribute that it doesn't know, so a probe is only preprocessed.
constexpr std::string_view probe_start =
    "#define __kiln_quote(...) #__VA_ARGS__\n"
    "#define __kiln_text(...) __kiln_quote(__VA_ARGS__)\n"
    "[[__kiln::probe(\n";

[[nodiscard]] bool is_test(char kind) { return kind == 't' || kind == 'T'; }
/// A lookup's kind and file. The quotes keep them safe from the user's macros.
[[nodiscard]] std::string place(char kind, std::string_view file) { return concat('"', kind, file, "\" "); }
/// Tells a lookup's kind and file from every other, in the name of the file that forwards it.
[[nodiscard]] std::string origin(char kind, std::size_t from) {
  return concat(std::string_view("iItT").find(kind), from);
}

/// The user's pragmas may have turned such messages off.
[[nodiscard]] std::string report(std::string_view text) {
  return concat(
      "#ifdef __clang__\n#pragma clang diagnostic warning \"-W#pragma-messages\"\n"
      "#else\n#pragma nv_diag_warning 20200\n#endif\n#pragma message(__kiln_text(",
      text, "))\n");
}

/// Makes the stand-ins for `__has_include` and its `_next` form print their lookups, or else behave as those do.
[[nodiscard]] std::string test_macros(std::optional<std::string_view> printing_from) {
  std::string text;
  for (const auto& [kind, suffix] : {std::pair('t', ""), std::pair('T', "_next")}) {
    text += concat("#undef __kiln_direct", suffix, "\n#undef __kiln_test", suffix, "\n#define __kiln_test", suffix);
    text += printing_from ? concat("(...) __kiln_direct", suffix, '(', any_operand,
                                   " __VA_ARGS__)\n#define __kiln_direct", suffix, "(...) ", lookup_start, '(',
                                   place(kind, *printing_from), "__VA_ARGS__ ", lookup_end, ")\n")
                          : concat(" __has_include", suffix, '\n');
  }
  return text;
}

}  // namespace

ComputedIncludes::ComputedIncludes(HeaderSet headers, std::span<const std::string> lookups)
    : headers_(std::move(headers)) {
  for (const std::string& text : lookups) {
    if (is_lookup(text)) {
      look_up(std::string_view(text).substr(lookup_start.size()));
    } else {
      (void)headers_.add(text);
    }
  }
}

bool ComputedIncludes::is_lookup(std::string_view text) { return text.starts_with(lookup_start); }

bool ComputedIncludes::look_up(std::string_view text) {
  Lookup lookup;
  std::string from;
  std::string operand;
  std::istringstream in{std::string(text)};
  std::getline(in >> from >> operand >> std::ws, lookup.name);
  const bool quoted = lookup.name.starts_with('"');
  const std::size_t close = lookup.name.find(quoted ? '"' : '>', 1);
  if (from.size() < 3 || close == npos || (!quoted && !lookup.name.starts_with('<'))) return false;
  lookup.name.resize(close + 1);
  lookup.kind = from[1];
  lookup.from = headers_.number_of(from.substr(2, from.size() - 3));

  Forms& forms = forms_[operand];
  const bool new_form = !std::exchange(quoted ? forms.quoted : forms.angled, true);
  if (is_test(lookup.kind)) forms.tests.insert(lookup);
  const auto [found, is_new] = found_.try_emplace(lookup);
  if (found_.size() > max_lookups) {
    throw Error(concat("its macros name more than ", with_commas(max_lookups),
                       " headers. Write some of the names in the #include lines"));
  }
  const bool next = lookup.kind == 'I' || lookup.kind == 'T';
  if (is_new) found->second = headers_.look_up(lookup.spelling(), quoted, next, lookup.from);
  forms.needs_forwarding |= next || found->second;
  return is_new || new_form;
}

void ComputedIncludes::guess() {
  std::size_t budget = budget_for_all_guesses;
  for (std::size_t known = npos; known != headers_.headers().size();) {
    known = headers_.headers().size();
    std::map<std::string, std::set<std::string>> names;
    for (std::size_t i = 0; i < headers_.computed().size(); ++i) {
      const HeaderSet::Computed computed = headers_.computed()[i];
      const std::string start =
          concat(place(computed.kind, headers_.name_of(computed.from)), operand_id(computed.operand), ' ');
      if (too_costly_.contains(computed.operand)) continue;
      if (!names.contains(computed.operand)) {
        std::size_t share = std::min(budget, budget_for_one_operand);
        budget -= share;
        names[computed.operand] = guess_expansions(computed.operand, headers_.macros(), share);
        budget += share;
        if (share == 0) too_costly_.insert(computed.operand);
      }
      for (const std::string& name : names[computed.operand]) {
        if (found_.size() >= max_guesses) return;
        look_up(start + name);
      }
    }
  }
}

std::optional<std::vector<std::string>> ComputedIncludes::read_probe(std::string_view log) {
  std::vector<std::string> lookups;
  std::set<std::string_view> seen;
  bool learnt = false;
  const std::string start = concat(lookup_start, '(');
  for (std::size_t at = log.find(start); at != npos; at = log.find(start, at + 1)) {
    const std::size_t line = log.rfind('\n', at) + 1;
    const std::string_view before = log.substr(line, at - line);
    const std::string_view rest = log.substr(at + start.size(), log.find('\n', at) - at - start.size());
    const std::string_view text = rest.substr(0, rest.find(lookup_end));
    // Compilers also quote the line of source that a message came from.
    if (before.find("__kiln_text(") != npos || before.find("#define") != npos || !seen.insert(text).second) continue;
    learnt |= look_up(text);
    lookups.push_back(concat(lookup_start, text));
  }
  if (learnt) return std::nullopt;
  return lookups;
}

bool ComputedIncludes::reached_its_end(std::string_view probe_log) { return probe_log.find(probe_end) != npos; }

bool ComputedIncludes::tests_by_file(std::string_view id) const {
  const auto forms = forms_.find(id);
  return id != any_operand && forms != forms_.end() && !forms->second.angled;
}

std::string ComputedIncludes::rewritten(std::string_view text, std::size_t from, bool probe) const {
  const Directives directives = scan_directives(text);
  const std::string name = headers_.name_of(from);
  const Forms no_forms;
  std::multimap<std::size_t, std::pair<std::size_t, std::string>> edits;  // From, up to, and the new text.
  for (const ComputedInclude& include : directives.computed_includes) {
    const std::string id = operand_id(include.operand);
    const Forms& forms = forms_.contains(id) ? forms_.find(id)->second : no_forms;
    const std::string arguments = concat('(', origin(include.kind, from), ", ", include.operand, ')');
    std::string line;
    for (const char c : text.substr(include.begin, include.end - include.begin)) line += c == '\n' ? "\\\n" : "";
    if (include.in_macro) {
      if (!probe) continue;
      line += include.kind == 't' ? "__kiln_test" : "__kiln_test_next";
    } else if (is_test(include.kind)) {
      if (!tests_by_file(id)) continue;
      line += concat("__kiln_has(", origin(include.kind, from), ", ");
    } else if (probe) {
      line = concat(
          '\n',
          report(concat(lookup_start, '(', place(include.kind, name), id, ' ', include.operand, ' ', lookup_end, ')')),
          "#if 0\n");
      for (const auto& [seen, form] : {std::pair(forms.quoted, "quoted"), std::pair(forms.angled, "angled")}) {
        if (seen)
          line += concat("#elif __has_include(__kiln_", form, arguments, ")\n#include __kiln_", form, arguments, '\n');
      }
      line += "#endif";
    } else if (forms.needs_forwarding) {
      line += concat("include __kiln_", forms.quoted ? "quoted" : "angled", arguments);
    } else {
      continue;
    }
    edits.insert({include.begin, {include.end, line}});
  }
  if (probe) {
    for (const Condition& condition : directives.conditions) {
      if (!condition.has_test && !headers_.has_test_in_macro()) continue;
      const std::string lines = test_macros(name) + report(condition.text) + test_macros(std::nullopt);
      edits.insert({condition.first_if, {condition.first_if, lines}});
    }
    for (const auto& [begin, end] : directives.silencers) edits.insert({begin, {end, ""}});
  }
  std::string result;
  std::size_t copied = 0;
  for (const auto& [begin, edit] : edits) {
    if (begin < copied) continue;
    result += concat(text.substr(copied, begin - copied), edit.second);
    copied = edit.first;
  }
  return result += text.substr(copied);
}

void ComputedIncludes::rewrite_all(std::string& source, std::vector<SourceFile>& files, bool probe) const {
  source = concat(naming_macros, rewritten(source, 0, probe));
  // The other files forward the names that `HeaderSet::resolve` foresaw, whichever file includes them.
  std::erase_if(files, [&](const SourceFile& file) { return headers_.is_foreseen(file.name); });
  for (SourceFile& file : files) file.text = rewritten(file.text, headers_.number_of(file.name), probe);

  for (const auto& [lookup, header] : found_) {
    if (!header && is_test(lookup.kind)) continue;
    files.push_back({concat("__kiln_at:", origin(lookup.kind, lookup.from), ':',
                            lookup.name.substr(0, lookup.name.rfind(lookup.name[0] == '<' ? '>' : '\0'))),
                     header ? concat("#include \"", *header, "\"\n") : concat("#include <", lookup.spelling(), ">\n")});
  }
  add_tested_names(files, probe);
}

void ComputedIncludes::add_tested_names(std::vector<SourceFile>& files, bool probe) const {
  std::map<std::string, std::optional<std::string>> tested;
  for (const auto& [id, forms] : forms_) {
    if (tests_by_file(id)) continue;
    for (const Lookup& lookup : forms.tests) {
      const std::optional<std::string>& header = found_.at(lookup);
      const auto [entry, is_new] = tested.emplace(lookup.spelling(), header);
      if (!is_new && entry->second.has_value() != header.has_value() && !probe) {
        throw Error(concat("a macro asks __has_include for ", lookup.name,
                           ", which is found from one file but not from ", "another. Put the folder in the name"));
      }
      if (header) entry->second = header;
    }
  }
  for (const auto& [spelling, header] : tested) {
    if (header && std::ranges::count(files, spelling, &SourceFile::name) == 0)
      files.push_back({spelling, concat("#include \"", *header, "\"\n")});
  }
}

void ComputedIncludes::write_probe(std::string& source, std::vector<SourceFile>& files) const {
  rewrite_all(source, files, true);
  source = concat(probe_start, test_macros(std::nullopt), source, "\n#error ", probe_end, '\n');
}

void ComputedIncludes::apply(std::string& source, std::vector<SourceFile>& files) const {
  rewrite_all(source, files, false);
  // A directive that gives both forms of name has a bracket to spare in one of them.
  const auto is_mixed = [](const auto& entry) {
    return entry.first != any_operand && entry.second.quoted && entry.second.angled;
  };
  if (std::ranges::none_of(forms_, is_mixed)) return;
  source.insert(0,
                "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Wextra-tokens\"\n#else\n"
                "#pragma nv_diag_suppress 14\n#endif\n");
}

bool ComputedIncludes::was_not_found(std::string_view spelling) const {
  return std::ranges::any_of(found_,
                             [&](const auto& entry) { return !entry.second && entry.first.spelling() == spelling; });
}

cache::Digest ComputedIncludes::digest() const {
  if (found_.empty()) return headers_.digest();
  std::string listing = headers_.digest().hex();
  for (const auto& [lookup, header] : found_)
    listing += concat(lookup.kind, lookup.from, lookup.name, header.value_or(""), '\n');
  return cache::Digest::of(listing);
}

}  // namespace kiln::source
