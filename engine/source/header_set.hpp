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

  /// If `memory` is given, relative folders are looked up there, and not in the working directory.
  HeaderSet(std::vector<std::filesystem::path> include_dirs, std::span<const Define> defines,
            std::shared_ptr<const MemoryFiles> memory = nullptr);

  /// Adds every header that the normalised `text` includes, directly or not, and returns the text with those includes
  /// changed to virtual names. Other includes are left to the compiler. A header that can't be read becomes an
  /// `#error`, so it fails the compile only if it is reached.
  [[nodiscard]] std::string resolve(std::string_view text);
  /// Adds the header of a computed include that `resolve` couldn't foresee. Returns whether it is new and was found.
  [[nodiscard]] bool add(std::string_view spelling);

  /// The files to hand to the compiler.
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  /// The files that were read, so that a cache miss can name the one that differs.
  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// The hash of `files`. It depends on no absolute path and no modification time.
  [[nodiscard]] cache::Digest digest() const;
  /// Whether a computed include may reach a file by its absolute path, which NVRTC would read without asking.
  [[nodiscard]] bool may_miss_a_header() const { return may_miss_a_header_; }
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
    Place place;
  };
  /// Device and inode, or the hash of a path in memory.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] bool is_file(const std::filesystem::path& path) const;
  [[nodiscard]] std::string read_header(const Place& place) const;
  [[nodiscard]] std::optional<Place> find(std::string_view spelling, bool quoted, bool next, const Place& from) const;
  /// Reads the header unless it is already in the set, and returns its virtual name.
  [[nodiscard]] std::string load(const Place& place);
  [[nodiscard]] std::string rewrite(std::string_view text, const Place& from);
  [[nodiscard]] bool add_forwarding_header(std::string_view spelling, bool quoted);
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

  std::multimap<std::string, std::string, std::less<>> macros_;
  std::vector<std::string> computed_operands_;
  std::vector<Place> computed_from_;  ///< The files that have a computed include.
  bool may_miss_a_header_ = false;
};

}  // namespace kiln::source
