#pragma once

#include <kiln/detail/tokens.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/backends/device.hpp"

namespace kiln::arguments {

using detail::Word;

/// A number that nothing else in the process has had.
[[nodiscard]] Word next_serial();

/// The host's copy of a large table, which tells the next launch whether the table has changed.
struct Snapshot {
  /// What the last launch found. `returned` means that the table went back to its contents before the last ones.
  enum class Update : std::uint8_t { unchanged, edited, replaced, returned };

  std::span<const std::byte> bytes;
  backend::StagingBuffer* staging = nullptr;  ///< Set if the bytes lie in a staging buffer.
  Word version = 0;                           ///< Snapshots with the same version have the same bytes.
  Update update = Update::replaced;
  /// If this isn't 0, all that differs from that version lies in [changed_begin, changed_end).
  Word previous_version = 0;
  std::size_t changed_begin = 0;
  std::size_t changed_end = 0;
};

/// Follows the table at one place in a kernel's arguments, from launch to launch.
class SnapshotKeeper {
 public:
  /// Compares the table with the last one in place, and copies only what differs. The snapshot's address stays.
  /// `queue` is the only queue that will copy from the snapshot, or null if others may.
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
  Stored replaced_;  ///< Kept so that two tables that take turns keep their versions, and aren't sent again.
  /// How many launches in a row had a table of this size that changed from end to end.
  std::size_t new_in_a_row_ = 0;
  /// Comparisons alternate in direction. Each then starts on the bytes that are still in the processor's cache.
  bool backwards_ = false;
};

}  // namespace kiln::arguments
