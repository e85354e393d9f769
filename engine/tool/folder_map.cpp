#include "engine/tool/folder_map.hpp"

#include <kiln/error.hpp>

#include "engine/support/text.hpp"

namespace kiln::tool {
namespace {

namespace fs = std::filesystem;

[[nodiscard]] fs::path tidy(const fs::path& path) { return (path / "").lexically_normal().parent_path(); }

}  // namespace

FolderMap::FolderMap(const std::vector<std::string>& moves) {
  for (const std::string& move : moves) {
    const std::size_t split = move.find('=');
    if (split == std::string::npos || !move.starts_with('/') || split + 1 == move.size()) {
      throw Error(concat("--map-include ", in_quotes(move),
                         ": write OLD=NEW, where OLD is an absolute folder as the record has it"));
    }
    moves_[tidy(move.substr(0, split))] = fs::absolute(move.substr(split + 1));
  }
}

fs::path FolderMap::apply(const fs::path& recorded) const {
  const fs::path path = tidy(recorded);
  for (fs::path old = path; !old.empty(); old = old.has_relative_path() ? old.parent_path() : fs::path()) {
    if (const auto move = moves_.find(old); move != moves_.end())
      return old == path ? move->second : move->second / path.lexically_relative(old);
  }
  return recorded;
}

}  // namespace kiln::tool
