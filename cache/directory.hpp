#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "cache/file.hpp"
#include "cache/settings.hpp"

namespace kiln::cache {

/// What is in an entry's place.
struct Reading {
  Condition condition = Condition::absent;
  std::string payload{};
  FileStatus status{};
  /// The system's reason, if it is unreadable.
  std::string error{};
  File file{};

  /// Whether the limits count it, and so may evict it.
  [[nodiscard]] bool is_counted() const { return status.is_regular() && condition != Condition::newer_format; }
};

enum class Depth : std::uint8_t { header, whole };

/// One open cache directory, whose entries are at GROUP.group/ID.entry. No other name in it is an entry.
class Directory {
 public:
  /// Nothing if it doesn't exist. Throws if it has to be private and isn't.
  [[nodiscard]] static std::optional<Directory> open(const std::filesystem::path& path, bool must_be_private = false);
  /// Opens the writable directory, making it and its parents first if need be.
  [[nodiscard]] static Directory create(const Settings& settings);
  [[nodiscard]] static std::filesystem::path relative_path(const Key& key);

  [[nodiscard]] const File& root() const { return root_; }
  [[nodiscard]] mode_t file_mode() const { return private_ ? 0600 : 0666; }
  [[nodiscard]] mode_t folder_mode() const { return private_ ? 0700 : 0777; }

  [[nodiscard]] Reading read(const Key& key, Depth depth) const;
  [[nodiscard]] std::optional<FileStatus> status_of(const Key& key) const;
  [[nodiscard]] std::vector<Key> keys(const Digest& group) const;
  void for_each(Depth depth, const std::function<void(const Key&, const Reading&)>& visit) const;

  /// Renames a finished file into the entry's place.
  void install(const Key& key, const File& folder, const std::string& name) const;
  /// Removes the group's folder too, with its last entry.
  void remove(const Key& key) const;
  void remove_empty_groups() const;

 private:
  Directory(File root, bool is_private);

  File root_;
  bool private_;
};

/// The digests of the names in `folder` that are one in hex followed by `suffix`.
[[nodiscard]] std::vector<Digest> digests_named(const File& folder, std::string_view suffix);

}  // namespace kiln::cache
