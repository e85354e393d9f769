#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cache/settings.hpp"
#include "engine/compile/manifest.hpp"

namespace kiln::tool {

/// The start of a key, as `kiln cache ls` shows it.
[[nodiscard]] inline std::string listed_key(const cache::Key& key) { return key.id.hex().substr(0, 12); }

struct FoundEntry {
  std::string key;  ///< As `kiln cache ls` shows it.
  compile::Manifest manifest;
  std::string problem;  ///< Why there is no manifest, if there is none.
};

/// Whether the path leads to a file that is named, or starts, as an entry does.
[[nodiscard]] bool is_entry_file(const std::filesystem::path& path);
/// Throws Error if it can't be opened.
[[nodiscard]] FoundEntry read_entry_file(const std::filesystem::path& path);
/// The entries of the kernel with this name, or else those whose keys start with it; the most recently used first.
[[nodiscard]] std::vector<FoundEntry> find_entries(const cache::Settings& settings, std::string_view name_or_key);

}  // namespace kiln::tool
