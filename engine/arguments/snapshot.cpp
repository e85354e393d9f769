#include "engine/arguments/snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace kiln::arguments {
namespace {

/// Long enough to keep memcmp near its full speed, and so short that sending it all costs no more than the call.
constexpr std::size_t compared_at_once = 2048;
/// Pinned staging pays between these sizes. A smaller table is copied quickly anyway, and a larger one pins too much.
constexpr std::size_t min_staging_bytes = std::size_t{128} << 10U;
constexpr std::size_t max_staging_bytes = std::size_t{64} << 20U;

}  // namespace

Word next_serial() {
  static std::atomic<Word> last = 0;
  return ++last;
}

void SnapshotKeeper::Stored::keep_in_memory(std::span<const std::byte> table) {
  memory.assign(table.begin(), table.end());
  snapshot.bytes = memory;
  snapshot.staging = nullptr;
}

bool SnapshotKeeper::Stored::keep_in_staging(std::span<const std::byte> table, backend::Queue& queue) {
  if (table.size() < min_staging_bytes || table.size() > max_staging_bytes) return false;
  if (!staging || staging->bytes().size() != table.size()) {
    // The snapshot may point into the staging buffer that is replaced.
    snapshot = {};
    staging = queue.new_staging_buffer(table.size());
  }
  if (!staging || !staging->try_fill(table.data())) return false;
  snapshot.bytes = staging->bytes();
  snapshot.staging = staging.get();
  return true;
}

const Snapshot& SnapshotKeeper::update(std::span<const std::byte> table, backend::Queue* queue) {
  Snapshot& snapshot = current_.snapshot;
  std::size_t begin = 0;
  std::size_t end = table.size();
  if (table.size() == snapshot.bytes.size()) {
    const auto same = [&](std::size_t from, std::size_t size) {
      return std::memcmp(&snapshot.bytes[from], &table[from], size) == 0;
    };
    backwards_ = !backwards_;
    for (const bool from_end : {backwards_, !backwards_}) {
      const auto step = [&] { return std::min(compared_at_once, end - begin); };
      while (begin < end && same(from_end ? end - step() : begin, step())) from_end ? end -= step() : begin += step();
    }
  } else {
    new_in_a_row_ = 0;
  }
  if (end - begin == table.size()) {
    replace(table, queue);
    return snapshot;
  }
  new_in_a_row_ = 0;
  snapshot.update = begin == end ? Snapshot::Update::unchanged : Snapshot::Update::edited;
  if (begin == end) return snapshot;
  if (snapshot.staging != nullptr) {
    current_.keep_in_memory(table);
  } else {
    std::memcpy(&current_.memory[begin], &table[begin], end - begin);
  }
  snapshot.previous_version = std::exchange(snapshot.version, next_serial());
  snapshot.changed_begin = begin;
  snapshot.changed_end = end;
  return snapshot;
}

void SnapshotKeeper::replace(std::span<const std::byte> table, backend::Queue* queue) {
  std::swap(current_, replaced_);
  Snapshot& snapshot = current_.snapshot;
  if (table.size() == snapshot.bytes.size() && std::memcmp(snapshot.bytes.data(), table.data(), table.size()) == 0) {
    snapshot.update = Snapshot::Update::returned;
    new_in_a_row_ = 0;
    return;
  }
  // A table that is always new would be copied twice, to here and by the driver, unless it is kept in pinned memory.
  if (++new_in_a_row_ <= 2 || queue == nullptr || !current_.keep_in_staging(table, *queue))
    current_.keep_in_memory(table);
  snapshot.version = next_serial();
  snapshot.update = Snapshot::Update::replaced;
  snapshot.previous_version = 0;
}

void SnapshotKeeper::start_from(const Snapshot& snapshot) {
  if (current_.snapshot.version == snapshot.version) return;
  current_.snapshot = snapshot;
  current_.keep_in_memory(snapshot.bytes);
}

}  // namespace kiln::arguments
