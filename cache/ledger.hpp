#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cache/directory.hpp"
#include "cache/file_lock.hpp"

namespace kiln::cache {

struct Usage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// The right to add and remove a directory's entries, with their totals and the order in which to evict them.
///
/// The order is a snapshot from the last count, oldest first. An entry used since then is newer than all that weren't,
/// so skipping it keeps the order exact. A count of n entries thus pays for the next n puts or skips.
/// The file holds nothing that a count can't restore, so any doubt about it leads to one.
class Ledger {
 public:
  /// Waits a bounded time for other writers, then throws.
  Ledger(const Directory& directory, const Settings& settings);

  /// Evicts until an entry of `bytes` fits in place of `replaced`, and counts it. Throws if it can't.
  void admit(const Key& key, std::uint64_t bytes, const Reading& replaced);
  /// Counts afresh and evicts until the limits hold. Returns what went.
  Usage trim();
  /// Without this, the next writer counts afresh. False if this writer stalled and was deposed meanwhile.
  [[nodiscard]] bool commit();
  /// Shows those who wait that a long job is still moving.
  void keep_alive();

 private:
  struct Totals {
    Usage usage;
    /// The part of the eviction order that is still to come.
    std::uint64_t next = 0;
    std::uint64_t end = 0;
    /// Bounds how long files that were copied in or deleted by hand go unnoticed.
    std::uint64_t puts_until_count = 0;
  };
  struct Header {
    Totals totals;
    Digest checksum;
  };
  struct Candidate {
    Key key;
    std::int64_t last_used = 0;
  };

  void count();
  [[nodiscard]] std::optional<Candidate> next_candidate();
  Usage make_room(const Usage& wanted);

  const Directory& directory_;
  const Settings& settings_;
  FileLock lock_;
  Totals totals_;
  /// The eviction order, if this writer has counted.
  std::optional<std::vector<Candidate>> counted_;
  /// The entry being replaced, which is out of the totals and not to be evicted.
  std::optional<Key> incoming_;
  std::chrono::steady_clock::time_point last_sign_of_life_ = std::chrono::steady_clock::now();
};

}  // namespace kiln::cache
