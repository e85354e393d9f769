#pragma once

#include <sys/stat.h>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace kiln::cache {

struct FileStatus {
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  std::chrono::sys_time<std::chrono::nanoseconds> modified{};
  mode_t mode = 0;
  uid_t owner = 0;

  [[nodiscard]] bool is_regular() const { return S_ISREG(mode); }
  [[nodiscard]] bool is_folder() const { return S_ISDIR(mode); }
  friend bool operator==(const FileStatus&, const FileStatus&) = default;
};

/// An open file or folder, or none. Work is relative to open folders, so no symbolic link can lead out of one.
/// Failures throw std::system_error.
class File {
 public:
  File() = default;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// Follows links. None if it doesn't exist. Serves only to reach what is in it.
  [[nodiscard]] static File open_root(const std::filesystem::path& path);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] FileStatus status() const;
  /// Throws the error in errno.
  [[noreturn]] void fail(std::string_view action, std::string_view name = {}) const;

  // Of a file.

  /// Returns the count read, which is short only at the end of the file.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<char> bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  void resize(std::uint64_t bytes) const;
  /// Hands written bytes to a network file system's server, which may only now refuse them.
  void flush() const;
  /// Sets the modification time to now, where that is allowed.
  void touch() const noexcept;

  // Of a folder.

  /// Never follows a link in `name`'s place, nor blocks on a FIFO. None if it doesn't exist and isn't to be made.
  [[nodiscard]] File open(const std::string& name, int flags, mode_t mode = 0) const;
  /// None if `name` is anything but a folder.
  [[nodiscard]] File open_folder(const std::string& name) const;
  [[nodiscard]] File make_folder(const std::string& name, mode_t mode) const;
  [[nodiscard]] std::optional<FileStatus> status_of(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;
  /// False if it was gone already.
  bool remove(const std::string& name) const;
  void remove_folder_if_empty(const std::string& name) const noexcept;
  void move(const std::string& name, const File& to_folder, const std::string& to_name) const;

 private:
  File(int descriptor, std::string path);

  int descriptor_ = -1;
  std::string path_;
};

/// Whether this is how a network file system reports a file that was just replaced or removed, or a passing fault.
[[nodiscard]] bool is_transient(const std::system_error& error) noexcept;

/// Calls `action` again, a few times, while it fails transiently.
template <std::invocable Action>
auto with_retries(const Action& action) {
  constexpr int retries = 4;
  for (int attempt = 0;; ++attempt) {
    try {
      return action();
    } catch (const std::system_error& error) {
      if (attempt == retries || !is_transient(error)) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(attempt * attempt));
  }
}

}  // namespace kiln::cache
