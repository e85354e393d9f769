#pragma once

#include <kiln/detail/tokens.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/backends/staging_buffer.hpp"

namespace kiln::backend {
class Queue;
}

namespace kiln::arguments {

using detail::Word;

/// A number that nothing else in the process has had.
[[nodiscard]] Word next_serial();

/// The host's copy of a large table.
struct Snapshot {
  std::span<const std::byte> bytes;
  backend::StagingBuffer* staging = nullptr;  ///< Set if the bytes lie in one.
  Word version = 0;                           ///< Snapshots with the same version have the same bytes.
  /// All that differs from the version before lies in [changed_begin, changed_end).
  Word previous_version = 0;
  std::size_t changed_begin = 0;
  std::size_t changed_end = 0;
};

/// Follows the table at one place in a kernel's arguments, from launch to launch.
class SnapshotKeeper {
 public:
  /// Compares the table with the last one in place, and copies only what differs. The snapshot's address stays.
  /// `queue` is the only one that will copy from it, or null.
  const Snapshot& update(std::span<const std::byte> table, backend::Queue* queue);
  void start_from(const Snapshot& snapshot);

 private:
  struct Stored {
    Snapshot snapshot;
    std::vector<std::byte> memory;
    std::unique_ptr<backend::StagingBuffer> staging;

    void keep_in_memory(std::span<const std::byte> table);
    [[nodiscard]] bool keep_in_staging(std::span<const std::byte> table, backend::Queue& queue);
  };

  void replace(std::span<const std::byte> table, backend::Queue* queue);

  Stored current_;
  Stored replaced_;  ///< Two tables that take turns keep their versions, so neither is sent again.
  /// Launches in a row whose table had this size, and was new throughout.
  std::size_t new_in_a_row_ = 0;
  /// The table and its copy together may just exceed a cache, so each comparison starts where the last one ended.
  bool backwards_ = false;
};

}  // namespace kiln::arguments
