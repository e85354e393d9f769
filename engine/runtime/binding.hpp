#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/device_state.hpp"
#include "engine/runtime/kernel_state.hpp"
#include "engine/runtime/resident.hpp"

namespace kiln::runtime {

/// How walks of one signature become launches of one variant on one device.
class Binding {
 public:
  /// The slow path: parses the walk, and finds or compiles its variant.
  Binding(detail::KernelState& kernel, Hardware hardware, const Range& range, closure::ValueTree& values);

  [[nodiscard]] const std::shared_ptr<Variant>& variant() const { return variant_; }
  [[nodiscard]] const Packing& packing() const { return packing_; }
  [[nodiscard]] std::size_t word_count() const { return packing_.program.words.size(); }

  [[nodiscard]] bool has_signature(const Word* words) const {
    return closure::agree(words, packing_.program.words.data(), packing_.program.signature);
  }
  /// Throws, with the member's path, if the walk points to memory that the device can't reach.
  void check_addresses(const Word* words) {
    if (!checked_.empty()) check_foreign_addresses(words);
  }
  /// Packs parameter space for a walk whose spill the resident holds.
  void pack_params(const Word* words, const Resident& resident);
  [[nodiscard]] const std::byte* params() const { return params_.data(); }

 private:
  struct Extent {
    Word address = 0;
    Word count = 0;

    friend bool operator==(const Extent&, const Extent&) = default;
  };

  void check_foreign_addresses(const Word* words);

  Hardware hardware_;
  std::shared_ptr<Variant> variant_;
  Packing packing_;
  std::vector<std::byte> params_;
  /// The last two that each foreign address passed with, since asking the driver costs as much as the rest.
  std::vector<std::array<Extent, 2>> checked_;
};

}  // namespace kiln::runtime
