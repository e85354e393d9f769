#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace kiln::cache {

enum class Severity : std::uint8_t { info, warning };

struct Settings {
  /// Where entries are written. Empty: nowhere.
  std::filesystem::path directory{};
  /// True for a directory that nobody named: it is made with mode 0700, and refused if others control it.
  bool must_be_private = false;
  /// Searched in order after `directory`, and never changed.
  std::vector<std::filesystem::path> read_only_tiers{};
  std::uint64_t max_bytes = std::uint64_t{4} << 30;
  std::uint64_t max_entries = 100'000;
  /// How long one owner of a key is waited for before it is replaced.
  std::chrono::milliseconds lock_wait = std::chrono::seconds(30);
  /// May be empty. Called from whichever thread uses the store.
  std::function<void(Severity, std::string_view)> log{};
};

/// Reads KILN_CACHE_DIR (else XDG_CACHE_HOME, else HOME), KILN_CACHE_TIERS, KILN_CACHE_MAX_BYTES,
/// KILN_CACHE_MAX_ENTRIES and KILN_CACHE_LOCK_WAIT. A `directory` given here wins.
/// A malformed value throws std::invalid_argument: a default in its place could evict a larger cache.
[[nodiscard]] Settings settings_from_environment(const std::filesystem::path& directory = {});

}  // namespace kiln::cache
