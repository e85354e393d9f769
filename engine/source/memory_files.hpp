#pragma once

#include <kiln/options.hpp>

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cache/digest.hpp"

namespace kiln::source {

/// The files of `KernelOptions::files`, as a tree in memory. A kernel that has them looks up its relative paths here,
/// and not on disk. Paths are compared as text.
class MemoryFiles {
 public:
  /// Throws Error if a name isn't the path of a file, or if two different files have the same name.
  explicit MemoryFiles(std::span<const MemoryFile> files);

  [[nodiscard]] bool has_file(const std::filesystem::path& path) const;
  /// Whether the path is looked up here, and not on disk.
  [[nodiscard]] bool covers(const std::filesystem::path& path) const;
  /// Whether any file lies in or below the folder.
  [[nodiscard]] bool has_folder(const std::filesystem::path& folder) const;
  /// Throws Error if there is no such file.
  [[nodiscard]] const std::string& bytes_of(const std::filesystem::path& path) const;
  /// A file's text, normalised. Throws Error if there is no such file, or if it isn't text.
  [[nodiscard]] std::string read(const std::filesystem::path& path) const;

  /// All the files, sorted by name.
  [[nodiscard]] std::vector<MemoryFile> list() const;
  /// The first few names, for a message.
  [[nodiscard]] std::string summary() const;
  /// The hash of all names and contents.
  [[nodiscard]] cache::Digest digest() const;

 private:
  std::map<std::string, std::string> bytes_;
};

}  // namespace kiln::source
