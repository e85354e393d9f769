#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cache/file.hpp"

namespace kiln::cache {

/// A named file that one thread of one process owns. The kernel frees it when that process dies.
/// An owner that only stalls is deposed by unlinking the file, after which the others compete for a new one.
class FileLock {
 public:
  enum class OnRelease : std::uint8_t { keep_file, remove_file };

  struct Wait {
    /// An owner that hasn't touched the file for this long is deposed.
    std::chrono::milliseconds patience;
    /// For all owners together.
    std::chrono::milliseconds limit;
    /// Asked between attempts; true ends the wait.
    std::function<bool()> needless{};
    std::function<void()> on_depose{};
  };

  /// Acquiring makes the file if `create_mode` is given. `folder` must outlive this.
  FileLock(const File& folder, std::string name, std::optional<mode_t> create_mode, OnRelease on_release);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Both also succeed on a file system that has no locks, where `is_exclusive` stays false.
  [[nodiscard]] bool try_acquire();
  [[nodiscard]] bool acquire(const Wait& wait);

  [[nodiscard]] bool is_exclusive() const { return exclusive_; }
  /// Whether the name still leads to this file: false for a deposed owner.
  [[nodiscard]] bool is_current() const;
  [[nodiscard]] const File& file() const { return file_; }
  /// Removes the name if it leads to this file, and never a successor's.
  bool unlink();

 private:
  void reopen();
  void unlock() noexcept;

  const File& folder_;
  std::string name_;
  std::optional<mode_t> create_mode_;
  OnRelease on_release_;
  File file_;
  pid_t process_;
  bool acquired_ = false;
  bool exclusive_ = false;
};

}  // namespace kiln::cache
