#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace kiln::tool {

/// The folders that have moved since a record file or a cache entry was made, as --map-include gives them.
class FolderMap {
 public:
  /// Throws Error unless each move has the form OLD=NEW.
  explicit FolderMap(const std::vector<std::string>& moves);

  /// Returns where the path is now. If it lies in several OLD folders, the longest one counts.
  [[nodiscard]] std::filesystem::path apply(const std::filesystem::path& recorded) const;

 private:
  std::map<std::filesystem::path, std::filesystem::path> moves_;
};

}  // namespace kiln::tool
