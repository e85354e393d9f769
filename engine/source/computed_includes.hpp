#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/source/header_set.hpp"

namespace kiln::source {

/// Finds the headers of `#include MACRO` and `__has_include(MACRO)`. Only the compiler knows what a macro gives, so it
/// is asked: a probe is a copy of the source that prints each such name, and skips the headers that kiln hasn't looked
/// for yet. When a probe prints nothing new, it has read what the real compile will read. Guesses of the names keep a
/// header that names the next one from costing a probe of its own.
class ComputedIncludes {
 public:
  explicit ComputedIncludes(HeaderSet headers) : headers_(std::move(headers)) {}
  /// Repeats the lookups that `read_probe` returned, and no others.
  ComputedIncludes(HeaderSet headers, std::span<const std::string> lookups);

  /// Whether an artifact's computed include came from `read_probe`. Any other is a spelling for `HeaderSet::add`.
  [[nodiscard]] static bool is_lookup(std::string_view text);

  /// Looks for the headers that the macros seem to name.
  void guess();
  /// Turns a source and its headers into a probe, which ends with an error before any code is parsed.
  void write_probe(std::string& source, std::vector<SourceFile>& files) const;
  /// Returns the probe's lookups if it skipped nothing. Otherwise it makes the new ones, and another probe is needed.
  /// Throws Error if there are too many.
  [[nodiscard]] std::optional<std::vector<std::string>> read_probe(std::string_view log);
  /// Whether the compiler read the whole probe. If it didn't, there may be lookups that it hasn't printed.
  [[nodiscard]] static bool reached_its_end(std::string_view probe_log);
  /// Makes the computed includes of a source and its headers find what was looked up.
  void apply(std::string& source, std::vector<SourceFile>& files) const;

  /// Whether a computed include of this name was left to the toolchain.
  [[nodiscard]] bool was_not_found(std::string_view spelling) const;
  [[nodiscard]] HeaderSet& headers() { return headers_; }
  [[nodiscard]] const HeaderSet& headers() const { return headers_; }
  /// The hash of all headers, and of what each lookup found.
  [[nodiscard]] cache::Digest digest() const;

 private:
  struct Lookup {
    char kind = 'i';       ///< 'i' for `#include` and 't' for `__has_include`, or the capital for their `_next` forms.
    std::size_t from = 0;  ///< As for `HeaderSet::look_up`.
    std::string name;      ///< With its quotes or brackets.

    [[nodiscard]] std::string spelling() const { return name.substr(1, name.size() - 2); }
    friend auto operator<=>(const Lookup&, const Lookup&) = default;
  };
  struct Forms {
    bool quoted = false;
    bool angled = false;
    bool needs_forwarding = false;  ///< If not, the directive stays as it is, so that an error has its line.
    std::set<Lookup> tests{};
  };

  /// Takes a lookup as a probe prints it: its kind and file, a hash of its operand, and its name. Returns whether it is
  /// new.
  bool look_up(std::string_view text);
  /// Whether a `__has_include` of this operand can be rewritten to ask about its own file's lookups.
  [[nodiscard]] bool tests_by_file(std::string_view id) const;
  /// Any other test sees a header only under its own name, and so from every file.
  void add_tested_names(std::vector<SourceFile>& files, bool probe) const;
  [[nodiscard]] std::string rewritten(std::string_view text, std::size_t from, bool probe) const;
  void rewrite_all(std::string& source, std::vector<SourceFile>& files, bool probe) const;

  HeaderSet headers_;
  std::set<std::string> too_costly_;                    ///< The operands that are left to probes.
  std::map<Lookup, std::optional<std::string>> found_;  ///< The virtual name, if it is one of the user's headers.
  std::map<std::string, Forms, std::less<>> forms_;     ///< What each operand has given.
};

}  // namespace kiln::source
