#include "engine/closure/snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace kiln::closure {

Word next_serial() {
  static std::atomic<Word> last = 0;
  return ++last;
}

const Snapshot& SnapshotKeeper::update(std::span<const std::byte> table) {
  std::size_t begin = 0;
  std::size_t end = table.size();
  if (table.size() == current_.bytes.size()) {
    const auto same = [&](std::size_t from, std::size_t size) {
      return std::memcmp(&current_.bytes[from], &table[from], size) == 0;
    };
    backwards_ = !backwards_;
    // Long strides keep memcmp at full speed, and short ones then narrow down what to send.
    for (const std::size_t stride : {std::size_t{65'536}, std::size_t{1024}}) {
      const auto step = [&] { return std::min(stride, end - begin); };
      for (const bool from_end : {backwards_, !backwards_}) {
        while (begin < end && same(from_end ? end - step() : begin, step())) from_end ? end -= step() : begin += step();
      }
    }
  }
  if (end - begin == table.size()) {
    replace(table);
  } else if (begin != end) {
    std::memcpy(&current_.bytes[begin], &table[begin], end - begin);
    current_.previous_version = std::exchange(current_.version, next_serial());
    current_.changed_begin = begin;
    current_.changed_end = end;
  }
  return current_;
}

void SnapshotKeeper::replace(std::span<const std::byte> table) {
  std::swap(current_, replaced_);
  if (table.size() == current_.bytes.size() && std::memcmp(current_.bytes.data(), table.data(), table.size()) == 0)
    return;
  current_.bytes.assign(table.begin(), table.end());
  current_.version = next_serial();
  current_.previous_version = 0;
}

void SnapshotKeeper::start_from(const Snapshot& snapshot) {
  if (current_.version != snapshot.version) current_ = snapshot;
}

}  // namespace kiln::closure
