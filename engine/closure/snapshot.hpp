#pragma once

#include <kiln/detail/tokens.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace kiln::closure {

using detail::Word;

/// A number that nothing else in the process has had.
[[nodiscard]] Word next_serial();

/// The host's copy of a large table.
struct Snapshot {
  std::vector<std::byte> bytes;
  Word version = 0;  ///< Snapshots with the same version have the same bytes.
  /// All that differs from the version before lies in [changed_begin, changed_end).
  Word previous_version = 0;
  std::size_t changed_begin = 0;
  std::size_t changed_end = 0;
};

/// Follows the table at one place in a kernel's arguments, from launch to launch.
class SnapshotKeeper {
 public:
  /// Compares the table with the last one in place, and copies only what differs. The snapshot's address stays.
  const Snapshot& update(std::span<const std::byte> table);
  void start_from(const Snapshot& snapshot);

 private:
  void replace(std::span<const std::byte> table);

  Snapshot current_;
  Snapshot replaced_;  ///< Two tables that take turns keep their versions, so neither is sent again.
  /// The table and its copy together may just exceed a cache, so each comparison starts where the last one ended.
  bool backwards_ = false;
};

}  // namespace kiln::closure
