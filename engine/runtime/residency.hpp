#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/runtime/resident.hpp"
#include "engine/runtime/variant.hpp"

namespace kiln::runtime {

/// What one variant keeps on the device for one stream. Time stepping swaps buffers, so a closure that returns to an
/// earlier state gets a resident for each state, and then sends nothing.
class Residency {
 public:
  Residency(std::shared_ptr<Variant> variant, std::shared_ptr<backend::Device> device)
      : variant_(std::move(variant)), device_(std::move(device)) {}

  /// The resident that holds this walk, if any does.
  [[nodiscard]] Resident* find(const Packing& packing, const closure::WalkBuffer& walk);
  /// The resident to fill with a walk that none holds.
  [[nodiscard]] Resident& make_room(const Packing& packing, const closure::WalkBuffer& walk);

 private:
  struct Kept {
    Resident resident;
    std::uint64_t state = 0;  ///< Tells what it holds from all that any resident here has held.
    /// It differs in just `distance` words from the state `neighbour`.
    std::uint64_t neighbour = 0;
    std::size_t distance = 0;
    Word fingerprint = 0;
  };

  /// Whether the first resident holds the walk before this one, and the changes since are known.
  [[nodiscard]] bool follows_last(const Packing& packing, const closure::WalkBuffer& walk) const;
  [[nodiscard]] Word fingerprint_of(const Packing& packing, const closure::WalkBuffer& walk) const;
  [[nodiscard]] Resident& bring_to_front(std::size_t position, const closure::WalkBuffer& walk);
  [[nodiscard]] Resident& refill(std::size_t position, Word fingerprint, const closure::WalkBuffer& walk);

  std::shared_ptr<Variant> variant_;
  std::shared_ptr<backend::Device> device_;
  std::vector<std::unique_ptr<Kept>> residents_;  ///< The last used first.
  std::uint64_t generation_ = 0;                  ///< Of the last walk that the first of them held.
  std::uint64_t last_state_ = 0;
  std::array<Word, 8> recent_states_{};
  std::size_t states_seen_ = 0;
};

}  // namespace kiln::runtime
