#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace kiln::tool {

/// Folders that have moved since a record or an entry was made.
class FolderMap {
 public:
  /// Each is OLD=NEW. Throws Error otherwise.
  explicit FolderMap(const std::vector<std::string>& moves);

  /// By the longest OLD that the path lies in.
  [[nodiscard]] std::filesystem::path apply(const std::filesystem::path& recorded) const;

 private:
  std::map<std::filesystem::path, std::filesystem::path> moves_;
};

}  // namespace kiln::tool
