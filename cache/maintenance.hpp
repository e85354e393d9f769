#pragma once

// What `kiln cache` does. All of it is safe beside running jobs. Only regular files with the cache's own names are
// removed, never through a link, and never an entry of a newer format. Unlike a Store's, these failures throw
// std::runtime_error. A directory that doesn't exist is an empty cache, and isn't made.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "cache/entry.hpp"
#include "cache/settings.hpp"

namespace kiln::cache {

struct EntryInfo {
  Key key;
  std::filesystem::path path;
  /// 0 in the writable directory; i + 1 in `read_only_tiers[i]`.
  std::size_t tier = 0;
  std::uint64_t bytes = 0;
  std::chrono::sys_time<std::chrono::nanoseconds> last_used;
  Condition condition = Condition::sound;
};

struct TierStats {
  std::filesystem::path directory;
  /// What the limits count.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t newer_format_entries = 0;
};

struct Removed {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  /// Locks and unfinished entries of processes that died.
  std::uint64_t leftovers = 0;
};

/// The writable directory, then each tier.
[[nodiscard]] std::vector<TierStats> stats(const Settings& settings);
/// Every entry, by tier and then most recently used first, judged by its header alone.
[[nodiscard]] std::vector<EntryInfo> entries(const Settings& settings);
/// As `entries`, with every checksum checked. Changes nothing.
[[nodiscard]] std::vector<EntryInfo> verify(const Settings& settings);
/// Removes damaged entries and leftovers from the writable directory, then the least recently used entries until the
/// limits in `settings` hold.
Removed prune(const Settings& settings);
/// Removes all entries and leftovers from the writable directory.
Removed clear(const Settings& settings);

}  // namespace kiln::cache
