#pragma once

#include <kiln/options.hpp>

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cache/digest.hpp"

namespace kiln::source {

/// A kernel's `files`: a tree in memory, in which its relative paths lie. Paths are compared as text.
class MemoryFiles {
 public:
  /// Throws Error on a name that is no relative path of a file, or that stands for two texts.
  explicit MemoryFiles(std::span<const MemoryFile> files);

  [[nodiscard]] bool has_file(const std::filesystem::path& path) const;
  /// Whether any file lies in or below the folder.
  [[nodiscard]] bool has_folder(const std::filesystem::path& folder) const;
  /// A file's text, normalised. Throws Error if there is no such file, or if it isn't text.
  [[nodiscard]] std::string read(const std::filesystem::path& path) const;

  /// In order of name.
  [[nodiscard]] std::vector<MemoryFile> list() const;
  /// Some of the names, for a message.
  [[nodiscard]] std::string summary() const;
  /// Of all names and bytes.
  [[nodiscard]] cache::Digest digest() const;

 private:
  std::map<std::string, std::string> bytes_;
};

}  // namespace kiln::source
