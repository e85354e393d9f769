#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cache/directory.hpp"
#include "cache/file_lock.hpp"

namespace kiln::cache {

/// The folder of short-lived files: the locks of keys, and entries still being written. Each is locked by the
/// process that needs it, so any that can be locked is a leftover.
class WorkFolder {
 public:
  explicit WorkFolder(const Directory& directory);

  [[nodiscard]] const File& folder() const { return folder_; }
  /// Not yet acquired. This folder must outlive it.
  [[nodiscard]] std::unique_ptr<FileLock> lock_of(const Key& key) const;

  /// A file that is removed at the end of its scope, unless it was renamed.
  struct Draft {
    std::string name;
    std::unique_ptr<FileLock> lock;
  };
  [[nodiscard]] Draft write_draft(std::string_view bytes) const;

  /// Removes what dead processes left, and returns how many files that was.
  std::uint64_t sweep() const;

 private:
  [[nodiscard]] bool remove_if_abandoned(const std::string& name) const;

  File folder_;
  mode_t file_mode_;
};

}  // namespace kiln::cache
