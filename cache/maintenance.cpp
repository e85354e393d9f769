#include "cache/maintenance.hpp"

#include <algorithm>
#include <tuple>

#include "cache/size_file.hpp"
#include "cache/work_folder.hpp"

namespace kiln::cache {
namespace {

std::vector<std::filesystem::path> all_tiers(const Settings& settings) {
  std::vector<std::filesystem::path> paths{settings.directory};
  paths.insert(paths.end(), settings.read_only_tiers.begin(), settings.read_only_tiers.end());
  return paths;
}

std::vector<EntryInfo> list_entries(const Settings& settings, Depth depth) {
  std::vector<EntryInfo> found;
  const std::vector<std::filesystem::path> paths = all_tiers(settings);
  for (std::size_t tier = 0; tier < paths.size(); ++tier) {
    const auto directory = Directory::open(paths[tier], tier == 0 && settings.must_be_private);
    if (!directory) continue;
    directory->for_each(depth, [&](const Key& key, const ReadResult& result) {
      found.push_back({key, paths[tier] / Directory::relative_path(key), tier, result.status.bytes,
                       result.status.modified, result.condition});
    });
  }
  std::ranges::sort(found, [](const EntryInfo& a, const EntryInfo& b) {
    return std::tie(a.tier, b.last_used, a.key) < std::tie(b.tier, a.last_used, b.key);
  });
  return found;
}

/// Removes the `suspects` that are still damaged, then evicts down to the limits.
Removed shrink(const Directory& directory, const Settings& settings, const std::vector<Key>& suspects) {
  Removed removed;
  SizeFile size_file(directory, settings);
  for (const Key& key : suspects) {
    size_file.keep_alive();
    const ReadResult result = directory.read(key, Depth::whole);
    if (!is_damaged(result.condition)) continue;
    directory.remove(key);
    ++removed.entries;
    removed.bytes += result.status.bytes;
  }
  const Usage evicted = size_file.trim();
  directory.remove_empty_groups();
  (void)size_file.commit();
  return {removed.entries + evicted.entries, removed.bytes + evicted.bytes, WorkFolder(directory).sweep()};
}

}  // namespace

std::vector<TierStats> stats(const Settings& settings) {
  std::vector<TierStats> tiers;
  for (const std::filesystem::path& path : all_tiers(settings)) tiers.push_back({path});
  for (const EntryInfo& entry : entries(settings)) {
    TierStats& tier = tiers[entry.tier];
    if (entry.condition == Condition::newer_format) {
      ++tier.newer_format_entries;
    } else if (entry.condition != Condition::not_a_file) {
      ++tier.entries;
      tier.bytes += entry.bytes;
    }
  }
  return tiers;
}

std::vector<EntryInfo> entries(const Settings& settings) { return list_entries(settings, Depth::header); }

std::vector<EntryInfo> verify(const Settings& settings) { return list_entries(settings, Depth::whole); }

Removed prune(const Settings& settings) {
  const auto directory = Directory::open(settings.directory, settings.must_be_private);
  if (!directory) return {};
  // Reading every file takes long, so it is done before the size file is locked.
  std::vector<Key> suspects;
  directory->for_each(Depth::whole, [&](const Key& key, const ReadResult& result) {
    if (is_damaged(result.condition)) suspects.push_back(key);
  });
  return shrink(*directory, settings, suspects);
}

Removed clear(const Settings& settings) {
  const auto directory = Directory::open(settings.directory, settings.must_be_private);
  if (!directory) return {};
  Settings no_room = settings;
  no_room.max_entries = 0;
  return shrink(*directory, no_room, {});
}

}  // namespace kiln::cache
