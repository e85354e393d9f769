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
#include "engine/backends/compiler.hpp"
#include "engine/source/memory_files.hpp"

namespace kiln::source {

/// The user's headers that a kernel may include, found and read here so that no compiler opens a file of the user's
/// and what is hashed is what is compiled. Conditions aren't evaluated: the headers of every branch are taken.
///
/// Each header gets a virtual name, such as "kiln@0/grid/field.hpp" for grid/field.hpp in the first include folder.
class HeaderSet {
 public:
  struct Header {
    std::string name;  ///< Virtual.
    std::filesystem::path path;
    cache::Digest digest;  ///< Of the text that is compiled.
  };

  /// With `memory`, relative folders lie there, and not in the working directory.
  HeaderSet(std::vector<std::filesystem::path> include_dirs, std::span<const Define> defines,
            std::shared_ptr<const MemoryFiles> memory = nullptr);

  /// Takes in all that normalised text includes, and returns it with those includes under their virtual names.
  /// Others are left to the toolchain. A header that can't be read becomes an `#error`, in case it is reached.
  [[nodiscard]] std::string resolve(std::string_view text);
  /// For a computed include that `resolve` couldn't foresee. True if that spelling was unknown and now finds a header.
  [[nodiscard]] bool add(std::string_view spelling);

  /// What to hand to the compiler.
  [[nodiscard]] const std::vector<backend::SourceFile>& files() const { return files_; }
  /// The files that were read, so that a cache miss can name the one that differs.
  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// Of `files`. It holds no absolute path and no time.
  [[nodiscard]] cache::Digest digest() const;
  /// Whether a computed include may reach a file by its absolute path, which NVRTC would read without asking.
  [[nodiscard]] bool may_miss_a_header() const { return may_miss_a_header_; }
  /// The files in memory without which this set could come out differently. None if it was given no memory.
  [[nodiscard]] std::optional<std::vector<MemoryFile>> needed_from_memory() const;
  [[nodiscard]] std::string with_real_paths(std::string_view log) const;

 private:
  /// Where a file was found. The kernel's own text is at the default place.
  struct Place {
    std::filesystem::path path;           ///< Relative for a file in memory.
    std::optional<std::size_t> position;  ///< In the include path; absent for an absolute include.
    std::filesystem::path relative;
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
  [[nodiscard]] std::string take(const Place& place);
  [[nodiscard]] std::string rewrite(std::string_view text, const Place& from);
  [[nodiscard]] bool alias(std::string_view spelling, bool quoted);
  void scan_all();

  std::vector<std::filesystem::path> include_dirs_;
  std::shared_ptr<const MemoryFiles> memory_;
  std::vector<backend::SourceFile> files_;
  std::vector<Header> headers_;
  std::set<std::string, std::less<>> names_;
  /// Virtual names by file and, unless it has `#pragma once`, by the folder that its own includes start from.
  std::map<std::pair<FileId, FileId>, std::string> taken_;
  std::vector<Unscanned> unscanned_;

  std::multimap<std::string, std::string, std::less<>> macros_;
  std::vector<std::string> computed_operands_;
  std::vector<Place> computed_from_;
  bool may_miss_a_header_ = false;
};

}  // namespace kiln::source
