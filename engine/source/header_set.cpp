#include "engine/source/header_set.hpp"

#include <sys/stat.h>
#include <kiln/error.hpp>

#include <algorithm>

#include "engine/source/directives.hpp"
#include "engine/source/text_file.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_prefix = "kiln@";
constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-/";

[[nodiscard]] std::pair<std::uint64_t, std::uint64_t> file_id(const fs::path& path, const MemoryFiles* memory) {
  if (path.is_relative() || (memory != nullptr && memory->has_file(path))) {
    const cache::Digest digest = cache::Digest::of(("." / path / "").lexically_normal().native());
    return {digest.high, digest.low};
  }
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

/// Turns the path into a name that no compiler would alter: it has no ".." and no unusual character.
[[nodiscard]] std::string plain_name(const fs::path& relative) {
  std::string name;
  for (const fs::path& part : relative.lexically_normal()) name += part == ".." ? "/_up" : "/" + part.string();
  std::ranges::replace_if(name, [](char c) { return name_characters.find(c) == std::string_view::npos; }, '_');
  return name;
}

[[nodiscard]] std::string error_directive(std::string message) {
  std::ranges::replace_if(message, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '\'');
  return concat("#error \"", message, "\"\n");
}

}  // namespace

HeaderSet::HeaderSet(std::vector<fs::path> include_dirs, std::span<const Define> defines,
                     std::shared_ptr<const MemoryFiles> memory)
    : include_dirs_(std::move(include_dirs)), memory_(std::move(memory)) {
  for (fs::path& folder : include_dirs_) {
    std::error_code ignored;
    if (!memory_) folder = fs::absolute(folder.empty() ? "." : folder, ignored);
  }
  for (const Define& define : defines) {
    const std::size_t name_end = std::min(define.name.find('('), define.name.size());
    macros_.emplace(define.name.substr(0, name_end), concat(define.name.substr(name_end), ' ', define.value));
    if (name_end < define.name.size()) defined_values_.insert(concat(define.name.substr(name_end), ' ', define.value));
    has_test_in_macro_ |= define.value.find("__has_include") != npos;
  }
}

std::string HeaderSet::resolve(std::string_view text) {
  std::string rewritten = rewrite(text, 0);
  scan_all();
  return rewritten;
}

bool HeaderSet::add(std::string_view spelling) {
  const bool added = add_forwarding_header(spelling, true) || foreseen_.erase(std::string(spelling)) != 0;
  scan_all();
  return added;
}

std::optional<std::string> HeaderSet::look_up(std::string_view spelling, bool quoted, bool next, std::size_t from) {
  const std::optional<Place> place = find(spelling, quoted, next, places_[from]);
  if (!place) return std::nullopt;
  std::string name = load(*place);
  scan_new_headers();
  return name;
}

std::size_t HeaderSet::number_of(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? 0 : found->second;
}

bool HeaderSet::has_computed_test() const {
  return has_test_in_macro_ ||
         std::ranges::any_of(computed_, [](const Computed& each) { return each.kind == 't' || each.kind == 'T'; });
}

cache::Digest HeaderSet::digest() const {
  std::string listing;
  for (const SourceFile& file : files_) {
    listing += concat(cache::Digest::of(file.text).hex(), file.name, '\n');
  }
  return cache::Digest::of(listing);
}

std::optional<std::vector<MemoryFile>> HeaderSet::needed_from_memory() const {
  if (!memory_) return std::nullopt;
  std::vector<MemoryFile> files = memory_->list();
  // Only the compile shows which file a computed include names.
  if (computed_.empty() && !has_test_in_macro_) {
    std::erase_if(files, [&](const MemoryFile& file) {
      return std::ranges::find(headers_, fs::path(file.name), &Header::path) == headers_.end();
    });
  }
  return files;
}

std::string HeaderSet::with_real_paths(std::string_view log) const {
  std::string mapped;
  for (std::size_t at = 0; (at = log.find(name_prefix)) != std::string_view::npos;) {
    mapped += log.substr(0, at);
    log.remove_prefix(at);
    const Header* longest = nullptr;
    for (const Header& header : headers_) {
      if (log.starts_with(header.name) && (!longest || header.name.size() > longest->name.size())) longest = &header;
    }
    mapped += longest ? longest->path.native() : name_prefix;
    log.remove_prefix(longest ? longest->name.size() : name_prefix.size());
  }
  return mapped += log;
}

bool HeaderSet::is_file(const fs::path& path) const {
  std::error_code ignored;
  return (memory_ && memory_->has_file(path)) || (path.is_absolute() && fs::is_regular_file(path, ignored));
}

std::string HeaderSet::read_header(const Place& place) const {
  try {
    return memory_ && memory_->covers(place.path) ? memory_->read(place.path) : read_file(place.path);
  } catch (const Error& error) {
    std::string message = error.what();
    // The message is hashed as the header's text, so it must hold no absolute path.
    const std::string absolute = in_quotes(place.path.string());
    if (const std::size_t at = message.find(absolute); at != std::string::npos) {
      message.replace(at, absolute.size(), place.relative.native());
    }
    return error_directive(message);
  }
}

std::optional<HeaderSet::Place> HeaderSet::find(std::string_view spelling, bool quoted, bool next,
                                                const Place& from) const {
  const fs::path name(spelling);
  if (name.is_absolute()) return is_file(name) ? std::optional(Place{name, {}, name.filename()}) : std::nullopt;
  if (quoted && !next && !from.path.empty()) {
    Place beside{from.path.parent_path() / name, from.position, from.relative.parent_path() / name};
    if (is_file(beside.path)) return beside;
  }
  for (std::size_t i = next && from.position ? *from.position + 1 : 0; i < include_dirs_.size(); ++i) {
    Place place{include_dirs_[i] / name, i, name};
    // A folder may be on the path twice.
    if (is_file(place.path) && !(next && file_id(place.path, memory_.get()) == file_id(from.path, memory_.get())))
      return place;
  }
  return std::nullopt;
}

std::string HeaderSet::load(const Place& place) {
  const std::pair anywhere{file_id(place.path, memory_.get()), FileId{}};
  const std::pair here{anywhere.first, file_id(place.path.parent_path(), memory_.get())};
  for (const auto& key : {anywhere, here}) {
    if (const auto known = loaded_.find(key); known != loaded_.end()) return known->second;
  }
  const std::string stem =
      concat(name_prefix, place.position ? std::to_string(*place.position) : "abs", plain_name(place.relative));
  std::string name = stem;
  for (int copy = 2; !names_.insert(name).second; ++copy) name = concat(stem, '~', copy);

  std::string text = read_header(place);
  loaded_.emplace(scan_directives(text).once ? anywhere : here, name);
  unscanned_.push_back({files_.size(), headers_.size()});
  numbers_.emplace(name, places_.size());
  places_.push_back(place);
  files_.push_back({name, std::move(text)});
  headers_.push_back({name, memory_ && memory_->covers(place.path) ? place.path.lexically_normal() : place.path, {}});
  return name;
}

std::string HeaderSet::rewrite(std::string_view text, std::size_t number) {
  const Place from = places_[number];
  const Directives directives = scan_directives(text);
  for (const ComputedInclude& include : directives.computed_includes) {
    has_test_in_macro_ |= include.in_macro;
    if (!include.in_macro) computed_.push_back({include.kind, number, include.operand});
  }
  macros_.insert(directives.macros.begin(), directives.macros.end());
  computed_operands_.insert(computed_operands_.end(), directives.computed.begin(), directives.computed.end());
  if (!directives.computed.empty()) computed_from_.push_back(from);

  std::string rewritten;
  std::size_t copied = 0;
  for (const Include& include : directives.includes) {
    const std::optional<Place> place = find(include.spelling, include.quoted, include.next, from);
    if (!place && !include.next) continue;
    rewritten += text.substr(copied, include.begin - copied);
    for (const char c : text.substr(include.begin, include.end - include.begin)) {
      if (c == '\n') rewritten += "\\\n";
    }
    rewritten += include.test ? "__has_include(" : "include ";
    rewritten += place ? concat('"', load(*place), '"') : concat('<', include.spelling, '>');
    copied = include.end;
  }
  return rewritten += text.substr(copied);
}

// A computed include can't be rewritten, so this adds a file with that very name, which includes the real header.
bool HeaderSet::add_forwarding_header(std::string_view spelling, bool quoted) {
  const bool known = names_.contains(spelling);
  std::set<std::string> targets;
  for (const Place& from : computed_from_.empty() ? std::vector<Place>(1) : computed_from_) {
    if (const std::optional<Place> place = find(spelling, quoted, false, from)) targets.insert(load(*place));
  }
  if (targets.empty()) return false;
  std::string text = targets.size() == 1 ? concat("#include \"", *targets.begin(), "\"\n")
                                         : error_directive(concat("a macro names the header ", spelling,
                                                                  ", which is another file in each folder that may "
                                                                  "include it: spell it with its folder"));
  if (known) {
    std::ranges::find(files_, spelling, &SourceFile::name)->text = std::move(text);
  } else {
    names_.emplace(spelling);
    files_.push_back({std::string(spelling), std::move(text)});
  }
  return !known;
}

void HeaderSet::scan_new_headers() {
  while (!unscanned_.empty()) {
    const Unscanned next = unscanned_.back();
    unscanned_.pop_back();
    const std::string text = std::move(files_[next.file].text);
    std::string rewritten = rewrite(text, next.header + 1);
    headers_[next.header].digest = cache::Digest::of(rewritten);
    files_[next.file].text = std::move(rewritten);
  }
}

// Stored cache keys were made from what this foresees, so it must not change.
void HeaderSet::scan_all() {
  do {
    scan_new_headers();
    // Any definition of a macro that a computed include reaches may be the one in force.
    std::set<std::string> followed;
    for (std::vector<std::string> texts = computed_operands_; !texts.empty();) {
      const HeaderCandidates candidates = scan_header_candidates(texts.back());
      texts.pop_back();
      for (const auto& [spelling, quoted] : candidates.spellings) {
        if (add_forwarding_header(spelling, quoted)) foreseen_.insert(spelling);
      }
      for (const std::string& name : candidates.names) {
        if (!followed.insert(name).second) continue;
        for (auto [macro, end] = macros_.equal_range(name); macro != end; ++macro)
          texts.push_back(defined_values_.contains(macro->second) ? macro->second.substr(macro->second.find(')') + 1)
                                                                  : macro->second);
      }
    }
  } while (!unscanned_.empty());
}

}  // namespace kiln::source
