#include "engine/explain/nearest_entry.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "engine/backends/workspace.hpp"
#include "engine/codegen/line_info.hpp"
#include "engine/explain/shape_comparison.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

constexpr std::size_t differences_shown = 8;
constexpr std::size_t excerpt_bytes = 60;

void note_contrast(std::vector<std::string>& found, std::string_view what, std::string_view here,
                   std::string_view there) {
  if (here != there) found.push_back(contrast(what, here, there));
}

[[nodiscard]] std::string first_differing_line(std::string_view here, std::string_view there) {
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(here, there).in1 - here.begin());
  const std::string_view before = here.substr(0, at);
  const std::size_t begin = std::max(before.rfind('\n') + 1, at - std::min(at, excerpt_bytes / 2));
  const auto excerpt = [begin](std::string_view text) {
    if (begin == text.size()) return std::string("missing");
    return in_quotes(text.substr(begin, std::min(text.find('\n', begin) - begin, excerpt_bytes)));
  };
  return contrast(concat("line ", std::ranges::count(before, '\n') + 1, " of the source"), excerpt(here),
                  excerpt(there));
}

/// "sum<double>, max<int>".
[[nodiscard]] std::string reductions_text(std::uint64_t code) {
  constexpr std::array<std::string_view, 4> kinds{"", "sum", "min", "max"};
  std::string text;
  for (; code != 0; code >>= 8U)
    text += concat(text.empty() ? "" : ", ", kinds[(code >> 3U) & 3U], '<', backend::reduced_types[code & 7U], '>');
  return text;
}

/// Macros, options and other settings by name, with their values as text.
[[nodiscard]] std::map<std::string, std::string> named_settings(const source::KernelText& text,
                                                                const codegen::VariantSpec& spec) {
  constexpr std::array weights{"automatic", "light", "heavy"};
  constexpr std::array debug_level{"off", "line information alone", "on"};
  std::map<std::string, std::string> settings{
      {"fast_math", text.fast_math ? "on" : "off"},
      {"fma", text.fma ? "on" : "off"},
      {"weight", weights.at(static_cast<std::size_t>(text.weight))},
      {"debugging", debug_level.at(static_cast<std::size_t>(spec.debug_level))},
      {"the range", spec.form.rank == 0 ? "a grid" : concat("of rank ", spec.form.rank)}};
  if (spec.param_limit != 0) settings["param_limit"] = concat(spec.param_limit);
  if (spec.form.max_threads != 0 || spec.form.min_blocks != 0)
    settings["launch_bounds"] = concat('(', spec.form.max_threads, ", ", spec.form.min_blocks, ')');
  if (spec.form.arena) settings["an arena"] = "set";
  if (spec.form.reductions != 0) settings["the reduction"] = reductions_text(spec.form.reductions);
  for (const Define& define : text.defines) settings["the macro " + define.name] = in_quotes(define.value);
  for (const std::string& option : text.options) settings["the option " + option] = "set";
  return settings;
}

void compare_settings(const codegen::CompileRequest& wanted, const codegen::DecodedRequest& entry,
                      std::vector<std::string>& found) {
  auto here = named_settings(wanted.kernel().text(), wanted.spec());
  auto there = named_settings(entry.text, entry.spec);
  for (const auto& setting : there) here.try_emplace(setting.first, "not set");
  for (const auto& [name, value] : here)
    note_contrast(found, name, value, there.try_emplace(name, "not set").first->second);
}

void compare_origins(const layout::Shape& here, const layout::Shape& there, const std::string& path,
                     std::vector<std::string>& found) {
  const auto place = [](const layout::Origin& origin) { return concat(origin.file, ':', origin.line); };
  if (!here.methods.empty())
    note_contrast(found, "the place of the methods of " + path, place(here.origin), place(there.origin));
  for (std::size_t i = 0; i < std::min(here.children.size(), there.children.size()); ++i)
    compare_origins(here.children[i], there.children[i], here.child_path(path, i), found);
}

/// A target, with only those of a CPU's features that another CPU lacks.
[[nodiscard]] std::string target_beside(std::string_view target, std::string_view other) {
  std::string text(compile::short_target(target));
  if (compile::short_target(other) == other) return text;
  for (std::string_view rest = target.substr(text.size()); !rest.empty();) {
    const std::string_view feature = rest.substr(0, rest.find('+', 1));
    if (concat(other, '+').find(concat(feature, '+')) == std::string::npos) text += feature;
    rest.remove_prefix(feature.size());
  }
  return text;
}

/// "grid/field.hpp" for "kiln@0/grid/field.hpp".
[[nodiscard]] std::string_view header_spelling(std::string_view name) { return name.substr(name.find('/') + 1); }

}  // namespace

NearestEntry::NearestEntry(const codegen::CompileRequest& wanted, std::string target,
                           std::optional<std::string> compiler)
    : wanted_(wanted), target_(std::move(target)), compiler_(std::move(compiler)) {}

void NearestEntry::consider(const compile::Manifest& entry) {
  const codegen::DecodedRequest request = codegen::decode_request(entry.request);
  const source::KernelText& text = wanted_.kernel().text();
  const bool other_source = text.source != request.text.source;
  if (other_source && !nearest_has_other_source_) return;

  Differences found;
  if (other_source) found.push_back(first_differing_line(text.source, request.text.source));
  compare_settings(wanted_, request, found);
  for (std::string& difference : shape_differences(wanted_.spec().shape, request.spec.shape))
    found.push_back(std::move(difference));
  compare_paths(entry, request, found);
  if (found.empty() && entry.request != codegen::encode_request(text, wanted_.spec()))
    found.emplace_back("it has its macros or options in another order, or repeats some");
  compare_headers(entry, found);
  note_contrast(found, "the target", target_beside(target_, entry.target), target_beside(entry.target, target_));
  if (target_ == entry.target) compare_results(entry, found);
  if (found.empty()) {
    found.push_back(concat("a header that a macro names has changed",
                           request.spec.has_lines() ? ", a header has moved" : "", ", or it failed to compile"));
  }

  if (nearest_.empty() ||
      std::pair(other_source, found.size()) < std::pair(nearest_has_other_source_, nearest_.size())) {
    nearest_ = std::move(found);
    nearest_has_other_source_ = other_source;
  }
}

void NearestEntry::compare_headers(const compile::Manifest& entry, Differences& found) const {
  const auto& headers = wanted_.headers().headers();
  Differences edited;
  for (const source::HeaderSet::Header& header : headers) {
    const std::string name = "the header " + in_quotes(header.path.string());
    const auto same = std::ranges::find(entry.headers, header.name, &compile::Manifest::Header::name);
    if (same != entry.headers.end()) {
      if (same->digest != header.digest) edited.push_back(name + " has other text, or includes other files");
      continue;
    }
    const bool moved = std::ranges::any_of(entry.headers, [&](const compile::Manifest::Header& old) {
      return header_spelling(old.name) == header_spelling(header.name);
    });
    found.push_back(name + (moved ? " was found in another folder of the include path there" : " wasn't read there"));
  }
  for (const compile::Manifest::Header& old : entry.headers) {
    const auto is_it = [&](const auto& header) { return header_spelling(header.name) == header_spelling(old.name); };
    if (std::ranges::none_of(headers, is_it))
      found.push_back(concat("the header ", in_quotes(header_spelling(old.name)), " was read there, but isn't here"));
  }
  found.insert(found.end(), edited.begin(), edited.end());
}

/// These count only in code with line information.
void NearestEntry::compare_paths(const compile::Manifest& entry, const codegen::DecodedRequest& request,
                                 Differences& found) const {
  if (!wanted_.spec().has_lines() || !request.spec.has_lines()) return;
  const auto file = [](const std::string& path) { return path.empty() ? "none" : in_quotes(path); };
  note_contrast(found, "the file that line information names", file(codegen::named_file(wanted_)), file(entry.file));
  if (found.empty()) compare_origins(wanted_.spec().shape, request.spec.shape, "", found);
}

void NearestEntry::compare_results(const compile::Manifest& entry, Differences& found) const {
  std::string compilers;
  for (const compile::Manifest::Result& result : entry.results) {
    if (!result.is_runnable()) continue;
    if (!compiler_ || result.compiler == compiler_) return;
    compilers += concat(compilers.empty() ? "" : " or ", result.compiler);
  }
  found.push_back(compilers.empty() ? "it was built by a version of kiln whose code this one can't use"
                                    : contrast("the compiler", *compiler_, compilers));
}

std::string NearestEntry::explain() const {
  if (nearest_.empty()) return "The cache has no entry of a kernel with this name.";
  std::string text = "It differs from the nearest entry:";
  for (std::size_t i = 0; i < std::min(nearest_.size(), differences_shown); ++i) text += "\n  " + nearest_[i];
  if (nearest_.size() > differences_shown) text += concat("\n  and ", nearest_.size() - differences_shown, " more");
  return text;
}

}  // namespace kiln::explain
