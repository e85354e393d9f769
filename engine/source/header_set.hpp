#pragma once

#include <kiln/options.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/digest.hpp"
#include "engine/source/macro_guesses.hpp"
#include "engine/source/memory_files.hpp"
#include "engine/source/source_file.hpp"

namespace kiln::source {

/// The user's headers that a kernel may include. kiln finds and reads them itself, so that no compiler opens a user's
/// file, and the text that is hashed is the text that is compiled. Conditions aren't evaluated, so the set has the
/// headers of every branch.
///
/// Each header gets a virtual name, such as "kiln@0/grid/field.hpp" for grid/field.hpp in the first include folder.
class HeaderSet {
 public:
  struct Header {
    std::string name;  ///< Its virtual name.
    std::filesystem::path path;
    cache::Digest digest;  ///< The hash of the text that is compiled.
  };

  /// A computed include, and the number of its file.
  struct Computed {
    char kind;  ///< As in ComputedInclude.
    std::size_t from;
    std::string operand;
  };

  /// If `memory` is given, relative folders are looked up there, and not in the working directory.
  HeaderSet(std::vector<std::filesystem::path> include_dirs, std::span<const Define> defines,
            std::shared_ptr<const MemoryFiles> memory = nullptr);

  /// Adds every header that the normalised `text` includes, directly or not, and returns the text with those includes
  /// changed to virtual names. Other includes are left to the compiler. A header that can't be read becomes an
  /// `#error`, so it fails the compile only if it is reached.
  [[nodiscard]] std::string resolve(std::string_view text);
  /// Adds a header under its own spelling, for an include in the toolchain. Returns whether it is new and was found.
  [[nodiscard]] bool add(std::string_view spelling);

  /// Adds the header that an include in the file of that number finds, if any, and returns its virtual name.
  [[nodiscard]] std::optional<std::string> look_up(std::string_view spelling, bool quoted, bool next, std::size_t from);
  /// Headers are numbered from 1. The kernel's own text has the number 0, and an empty name.
  [[nodiscard]] std::size_t number_of(std::string_view name) const;
  [[nodiscard]] std::string name_of(std::size_t number) const { return number == 0 ? "" : headers_[number - 1].name; }
  [[nodiscard]] const std::vector<Computed>& computed() const { return computed_; }
  [[nodiscard]] const Macros& macros() const { return macros_; }
  /// Whether a macro holds a computed `__has_include`, so that any condition may reach one.
  [[nodiscard]] bool has_test_in_macro() const { return has_test_in_macro_; }
  /// Whether there is any computed `__has_include`.
  [[nodiscard]] bool has_computed_test() const;
  /// Whether the file only stands for a name that a computed include may give. Such files are part of the cache key.
  [[nodiscard]] bool is_foreseen(std::string_view name) const { return foreseen_.contains(name); }

  /// The files to hand to the compiler.
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  /// The files that were read, so that a cache miss can name the one that differs.
  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// The hash of `files`. It depends on no absolute path and no modification time.
  [[nodiscard]] cache::Digest digest() const;
  /// The files in memory that are needed to build this set again, or nothing if it was given no `memory`.
  [[nodiscard]] std::optional<std::vector<MemoryFile>> needed_from_memory() const;
  /// Replaces the virtual names in a compiler's log with the headers' paths.
  [[nodiscard]] std::string with_real_paths(std::string_view log) const;

 private:
  /// Where a file was found. The kernel's own text has a default-constructed Place.
  struct Place {
    std::filesystem::path path;           ///< Relative for a file in memory.
    std::optional<std::size_t> position;  ///< Its folder's index in the include path; absent for an absolute include.
    std::filesystem::path relative;       ///< Its path from that folder.
  };
  struct Unscanned {
    std::size_t file;
    std::size_t header;
  };
  /// Device and inode, or the hash of a path in memory.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] bool is_file(const std::filesystem::path& path) const;
  [[nodiscard]] std::string read_header(const Place& place) const;
  [[nodiscard]] std::optional<Place> find(std::string_view spelling, bool quoted, bool next, const Place& from) const;
  /// Reads the header unless it is already in the set, and returns its virtual name.
  [[nodiscard]] std::string load(const Place& place);
  [[nodiscard]] std::string rewrite(std::string_view text, std::size_t number);
  [[nodiscard]] bool add_forwarding_header(std::string_view spelling, bool quoted);
  void scan_new_headers();
  void scan_all();

  std::vector<std::filesystem::path> include_dirs_;
  std::shared_ptr<const MemoryFiles> memory_;
  std::vector<SourceFile> files_;
  std::vector<Header> headers_;
  std::set<std::string, std::less<>> names_;
  /// Virtual names, by file and folder. A file that is linked into two folders gets two names, because its own includes
  /// may then find different files. One with `#pragma once` gets a single name, and has no folder here.
  std::map<std::pair<FileId, FileId>, std::string> loaded_;
  std::vector<Unscanned> unscanned_;

  Macros macros_;
  std::vector<std::string> computed_operands_;
  std::vector<Place> computed_from_;  ///< The files that have a computed include.
  std::vector<Computed> computed_;
  std::vector<Place> places_{Place{}};  ///< By the files' numbers.
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::set<std::string, std::less<>> foreseen_;
  /// The function-like macros of `defines`. Their parameters have no part in the cache key.
  std::set<std::string> defined_values_;
  bool has_test_in_macro_ = false;
};

}  // namespace kiln::source
