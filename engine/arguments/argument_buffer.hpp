#pragma once

#include <kiln/detail/argument_comparer.hpp>

#include <deque>
#include <memory_resource>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/arguments/recording.hpp"
#include "engine/arguments/snapshot.hpp"

namespace kiln::arguments {

/// The storage behind an ArgumentWriter: the words, and the snapshots of large tables that they point to. Flattening
/// arguments of the same structure again allocates nothing.
class ArgumentBuffer final : public detail::ArgumentWriter {
 public:
  enum class Retain : bool { nothing, buffers };
  struct Retained {
    std::size_t position;  ///< Just past the words that refer to it.
    std::shared_ptr<const void> owner;
  };

  ArgumentBuffer() = default;
  /// For the launches of one kernel. Give a queue only if no other will copy from the snapshots.
  explicit ArgumentBuffer(Word kernel, backend::Queue* queue = nullptr) : queue_(queue) { kernel_ = kernel; }

  /// Writes every word of the arguments, in place of the last ones. Throws Error for a closure that kiln refuses.
  ArgumentRecording& flatten(detail::Arguments arguments, Retain retain = Retain::nothing);
  /// Brings an earlier recording up to date with the arguments, which is about twenty times as fast as `flatten`.
  /// Returns false, and leaves the recording as it was, if their structures differ.
  [[nodiscard]] bool compare(detail::Arguments arguments, ArgumentRecording& earlier);

  /// What the last `flatten` wrote.
  [[nodiscard]] std::span<const Word> words() const { return flattened_.words(); }
  /// Makes the next `flatten` compare its nth large table with a snapshot that another buffer took.
  void start_from(std::size_t nth, const Snapshot& snapshot);
  [[nodiscard]] const std::vector<Retained>& retained() const { return retained_; }
  void release_retained() { retained_.clear(); }

 private:
  friend class detail::ArgumentWriter;

  /// A shared_ptr's object that has been written, and that later pointers to it refer back to.
  struct Remembered {
    Word number;
    std::size_t position;
    std::size_t word_bytes;  ///< Each reference is parsed anew, so it counts this much towards the size limit.
    /// Keeps a temporary alive, so that no other object among the arguments gets its address.
    std::shared_ptr<const void> owner;
  };
  struct PointeeHash {
    std::size_t operator()(const detail::Pointee& pointee) const { return std::hash<const void*>()(pointee.address); }
  };

  [[nodiscard]] ArgumentRecording& with_room(std::size_t words);
  [[nodiscard]] const Snapshot& next_snapshot(const void* data, std::size_t bytes);
  void forget_pointees();
  void require_room(std::size_t bytes);

  backend::Queue* queue_ = nullptr;
  ArgumentRecording flattened_;
  ArgumentRecording* compared_ = nullptr;  ///< Valid during `compare`.
  std::size_t outside_bytes_ = 0;          ///< What counts towards the size limit, besides the words.
  std::size_t snapshot_bytes_ = 0;
  bool retaining_ = false;
  std::deque<SnapshotKeeper> snapshots_;  ///< The nth large table of the arguments is compared with the nth of these.
  std::size_t snapshots_used_ = 0;
  std::vector<std::byte> staged_;
  std::pmr::unsynchronized_pool_resource pool_;
  std::pmr::unordered_map<detail::Pointee, Remembered, PointeeHash> pointees_{&pool_};
  std::vector<Retained> retained_;
};

}  // namespace kiln::arguments
