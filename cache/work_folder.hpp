#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cache/directory.hpp"
#include "cache/lock_file.hpp"

namespace kiln::cache {

/// A cache's folder of short-lived files: the lock files of keys, and drafts (cache entries still being written).
/// Each is locked by the process that uses it, so any file that can be locked was left behind by a dead process.
class WorkFolder {
 public:
  explicit WorkFolder(const Directory& directory);

  [[nodiscard]] const File& folder() const { return folder_; }
  /// Returns the key's lock file, not yet acquired. This WorkFolder must outlive it.
  [[nodiscard]] std::unique_ptr<LockFile> lock_of(const Key& key) const;
  /// Writes and locks a new file. Destroying the result removes the file, unless it has been renamed.
  [[nodiscard]] std::unique_ptr<LockFile> write_draft(std::string_view bytes) const;

  /// Removes the files that dead processes left behind, and returns their number.
  std::uint64_t sweep() const;

 private:
  [[nodiscard]] bool remove_if_abandoned(const std::string& name) const;

  File folder_;
  mode_t file_mode_;
};

}  // namespace kiln::cache
