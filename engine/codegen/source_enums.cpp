#include "engine/codegen/source_enums.hpp"

#include <algorithm>
#include <vector>

#include "engine/codegen/source_tokens.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

/// Collects the qualified names of the enums that a source and its headers define in namespaces.
class EnumScanner {
 public:
  explicit EnumScanner(const source::HeaderSet& headers) : headers_(headers) {}

  void scan(std::string_view text) {
    const std::vector<TokenRun> runs = token_runs(text);
    int conditions = 0;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const std::string_view directive = runs[i].directive();
      if (directive.starts_with("if") && !(i + 1 < runs.size() && is_include_guard(runs[i], runs[i + 1]))) ++conditions;
      if (directive == "endif") conditions = std::max(conditions - 1, 0);
      if (conditions != 0) continue;
      if (directive == "include") scan_header(text.substr(runs[i].tokens[1].offset));
      if (directive.empty()) scan_code(runs[i]);
    }
  }

  [[nodiscard]] bool found(const std::string& name) const { return names_.contains(name); }

 private:
  [[nodiscard]] static bool is_include_guard(const TokenRun& condition, const TokenRun& next) {
    return next.directive() == "define" &&
           std::ranges::find(condition.tokens, next.at(2), &SourceToken::text) != condition.tokens.end();
  }

  /// The user's headers have been resolved, so their names are in quotes and exact.
  void scan_header(std::string_view include) {
    include = include.substr(0, include.find('\n'));
    include.remove_prefix(include.find('"') + 1);
    const auto header =
        std::ranges::find(headers_.files(), include.substr(0, include.find('"')), &source::SourceFile::name);
    if (header != headers_.files().end() && scanned_.insert(header->name).second) scan(header->text);
  }

  void scan_code(const TokenRun& run) {
    std::size_t statement = 0;
    for (std::size_t i = 0; i < run.tokens.size(); ++i) {
      if (run.at(i) == "{") open_scope(run, statement, i);
      if (run.at(i) == "}" && !scopes_.empty()) scopes_.pop_back();
      if (run.at(i) == "{" || run.at(i) == "}" || run.at(i) == ";") statement = i + 1;
    }
  }

  /// Reads what stands from `begin` up to the "{" at `brace`.
  void open_scope(const TokenRun& run, std::size_t begin, std::size_t brace) {
    const bool is_typedef = run.at(begin) == "typedef";
    if (run.at(begin + (is_typedef ? 1 : 0)) == "enum") {
      std::size_t name = begin;
      while (name + 1 < brace && run.at(name + 1) != ":") ++name;
      names_.insert(concat(join(scopes_, ""), run.at(name)));
      std::size_t end = brace;
      while (end < run.tokens.size() && run.at(end) != "}") ++end;
      if (is_typedef) names_.insert(concat(join(scopes_, ""), run.at(end + 1)));
    }
    std::string scope;
    if (run.at(begin) == "namespace") {
      for (std::size_t i = begin + 1; i < brace; ++i) scope += concat(run.at(i), i + 1 == brace ? "::" : "");
    } else if (run.at(begin) != "extern" || brace != begin + 1) {
      scope = "{";  // No enum of the host has this in its name.
    }
    scopes_.push_back(std::move(scope));
  }

  const source::HeaderSet& headers_;
  std::set<std::string_view> scanned_;
  std::vector<std::string> scopes_;  ///< What each open brace adds to a qualified name.
  std::set<std::string> names_;
};

void collect_enums(const layout::Shape& shape, std::set<std::string>& enums, std::set<std::string>& struct_members) {
  if (shape.type.enumeration) enums.insert(shape.type.enumeration->name);
  for (const layout::SharedType& type : shape.type.structs) {
    for (const layout::SharedType::Member& member : type.members) struct_members.insert(member.type_name);
  }
  for (const layout::Shape& child : shape.children) collect_enums(child, enums, struct_members);
}

}  // namespace

std::set<std::string> enums_in_source(const CompileRequest& request) {
  std::set<std::string> enums;
  std::set<std::string> struct_members;
  collect_enums(request.spec().shape, enums, struct_members);
  if (enums.empty()) return enums;
  EnumScanner scanner(request.headers());
  scanner.scan(request.kernel().resolved());
  // An enum in a namespace also goes by its last name. One in a KILN_SHARED struct comes before the mirrors.
  std::erase_if(enums, [&](const std::string& name) {
    return struct_members.contains(name) || !(scanner.found(name) || scanner.found(name.substr(name.rfind(':') + 1)));
  });
  return enums;
}

}  // namespace kiln::codegen
