#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/runtime/device_copy.hpp"
#include "engine/runtime/variant.hpp"

namespace kiln::runtime {

/// What one variant keeps on the device for one stream. Time stepping swaps buffers, so a closure that returns to an
/// earlier state gets a resident for each state, and then sends nothing.
class DeviceCopies {
 public:
  static constexpr std::size_t max_residents = 4;

  DeviceCopies(std::shared_ptr<Variant> variant, std::shared_ptr<backend::Device> device)
      : variant_(std::move(variant)), device_(std::move(device)) {}

  /// The resident that holds this walk, if any does.
  [[nodiscard]] DeviceCopy* find(const Packing& packing, const arguments::ArgumentRecording& trace);
  /// The resident to fill with a walk that none holds.
  [[nodiscard]] DeviceCopy& make_room(const Packing& packing, const arguments::ArgumentRecording& trace);

 private:
  struct Kept {
    DeviceCopy resident;
    std::uint64_t generation = 0;  ///< Of the last walk that it held.
    Word fingerprint = 0;
  };

  /// The one that held the walk which the trace's changes lead from, if any.
  [[nodiscard]] const Kept* basis_of(const Packing& packing, const arguments::ArgumentRecording& trace) const;
  [[nodiscard]] Word fingerprint_of(const Packing& packing, const arguments::ArgumentRecording& trace) const;
  [[nodiscard]] DeviceCopy& bring_to_front(const Kept& kept, const arguments::ArgumentRecording& trace);

  std::shared_ptr<Variant> variant_;
  std::shared_ptr<backend::Device> device_;
  std::vector<std::unique_ptr<Kept>> residents_;  ///< The last used first.
  std::array<Word, 8> recent_states_{};
  std::size_t states_seen_ = 0;
};

}  // namespace kiln::runtime
