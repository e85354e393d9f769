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

/// The storage behind a ArgumentWriter. Walking the same shape again allocates nothing.
class ArgumentBuffer final : public detail::ArgumentWriter {
 public:
  enum class Retain : bool { nothing, buffers };
  struct Retained {
    std::size_t position;  ///< Just past the words that refer to it.
    std::shared_ptr<const void> owner;
  };

  ArgumentBuffer() = default;
  /// For the launches of one kernel. Give the queue if no other will copy from the snapshots.
  explicit ArgumentBuffer(Word kernel, backend::Queue* queue = nullptr) : queue_(queue) { kernel_ = kernel; }
  ArgumentBuffer(const ArgumentBuffer&) = delete;
  ArgumentBuffer& operator=(const ArgumentBuffer&) = delete;
  ~ArgumentBuffer() = default;

  /// Replaces the words of the last walk.
  void walk(detail::Arguments arguments, Retain retain = Retain::nothing);
  /// The same, but by a skim if a recent trace has the arguments' structure. The first to be tried is the one that
  /// `age` others were used after.
  void skim_or_walk(detail::Arguments arguments, std::size_t age);
  /// Makes ready for ages below `count`, so that a launch which repeats an earlier one allocates nothing.
  void prepare_traces(std::size_t count);

  /// Of the last walk or skim.
  [[nodiscard]] const ArgumentRecording& trace() const { return *trace_; }
  [[nodiscard]] std::span<const Word> words() const { return trace_->words(); }
  /// Compares the next walk's large table at this position with a snapshot that another buffer took.
  void start_from(std::size_t position, const Snapshot& snapshot);
  [[nodiscard]] const std::vector<Retained>& retained() const { return retained_; }
  void release_retained() { retained_.clear(); }

 private:
  friend class detail::ArgumentWriter;

  struct Shared {
    Word number;
    std::size_t position;
    std::size_t word_bytes;  ///< What parsing it again will cost.
    /// Keeps a temporary's address from being taken by another object during the walk.
    std::shared_ptr<const void> owner;
  };
  struct PointeeHash {
    std::size_t operator()(const detail::Pointee& pointee) const { return std::hash<const void*>()(pointee.address); }
  };
  struct SharedObjects {
    std::pmr::unsynchronized_pool_resource pool;
    std::pmr::unordered_map<detail::Pointee, Shared, PointeeHash> by_pointee{&pool};
  };

  enum class Skimmed : std::uint8_t { alike, lost, faulty };

  [[nodiscard]] std::size_t affordable_traces() const;
  [[nodiscard]] Skimmed skim(detail::Arguments arguments);
  [[nodiscard]] ArgumentRecording& with_room(std::size_t words);
  [[nodiscard]] const Snapshot& next_snapshot(const void* data, std::size_t bytes);
  void forget_shared();
  void release();
  void require_room(std::size_t bytes);

  backend::Queue* queue_ = nullptr;
  std::unique_ptr<ArgumentRecording> trace_ = std::make_unique<ArgumentRecording>();
  std::vector<std::unique_ptr<ArgumentRecording>> older_;  ///< The last used first.
  std::uint64_t generation_ = 0;
  std::size_t outside_bytes_ = 0;  ///< Of snapshots, and of the words that repeats stand for.
  std::size_t snapshot_bytes_ = 0;
  bool retaining_ = false;
  std::deque<SnapshotKeeper> snapshots_;  ///< The walk's Nth large table is compared with the Nth of these.
  std::size_t snapshots_used_ = 0;
  std::vector<std::byte> staged_;
  std::unique_ptr<SharedObjects> shared_;
  std::vector<Retained> retained_;
};

}  // namespace kiln::arguments
