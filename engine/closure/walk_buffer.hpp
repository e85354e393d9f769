#pragma once

#include <kiln/detail/walk.hpp>

#include <deque>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/closure/snapshot.hpp"

namespace kiln::closure {

/// The storage behind a Walk. Walking the same shape again allocates nothing.
class WalkBuffer final : public detail::Walk {
 public:
  enum class Retain : bool { nothing, buffers };
  struct Retained {
    std::size_t position;  ///< Just past the words that refer to it.
    std::shared_ptr<const void> owner;
  };

  struct Change {
    std::size_t position;
    Word bits;  ///< Those that flipped.
  };

  WalkBuffer() = default;
  /// For the launches of one kernel.
  explicit WalkBuffer(Word kernel) { kernel_ = kernel; }
  WalkBuffer(const WalkBuffer&) = delete;
  WalkBuffer& operator=(const WalkBuffer&) = delete;
  ~WalkBuffer();

  /// Replaces the words of the last walk.
  void walk(detail::Arguments arguments, Retain retain = Retain::nothing);
  [[nodiscard]] std::span<const Word> words() const { return {begin_, cursor_}; }
  /// Compares the next walk's large table at this position with a snapshot that another buffer took.
  void start_from(std::size_t position, const Snapshot& snapshot);
  /// Counts the walks.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  /// Every word that differs from the walk before, in order; or nothing, if that isn't known.
  [[nodiscard]] std::optional<std::span<const Change>> changes() const {
    return changes_ == unknown_changes ? std::nullopt : std::optional(std::span(change_log_.data(), changes_));
  }
  [[nodiscard]] const std::vector<Retained>& retained() const { return retained_; }
  void release_retained() { retained_.clear(); }

 private:
  friend class detail::Walk;

  struct Shared {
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

  void forget_shared();
  void release();
  void require_room(std::size_t bytes);

  std::uint64_t generation_ = 0;
  std::vector<Change> change_log_;        ///< Its size is the most that are worth noting.
  std::deque<SnapshotKeeper> snapshots_;  ///< The walk's Nth large table is compared with the Nth of these.
  std::size_t snapshots_used_ = 0;
  std::unique_ptr<SharedObjects> shared_;
  std::vector<Retained> retained_;
};

}  // namespace kiln::closure
