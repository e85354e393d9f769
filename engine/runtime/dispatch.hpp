#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/device_copy.hpp"
#include "engine/runtime/device_state.hpp"
#include "engine/runtime/kernel_state.hpp"

namespace kiln::runtime {

/// How walks of one signature become launches of one variant on one device.
class Dispatch {
 public:
  /// The slow path: parses the walk, and finds or compiles its variant.
  Dispatch(detail::KernelState& kernel, Hardware hardware, const backend::LaunchForm& form,
           arguments::ValueTree& values);

  [[nodiscard]] const std::shared_ptr<Variant>& variant() const { return variant_; }
  [[nodiscard]] const Packing& packing() const { return packing_; }
  [[nodiscard]] std::size_t word_count() const { return packing_.program.words.size(); }

  [[nodiscard]] bool has_signature(const Word* words) const {
    return arguments::agree(words, packing_.program.words.data(), packing_.program.signature);
  }
  /// Throws, with the member's path, if the walk points to memory that the device can't reach, or has private
  /// arrays that can't serve the range.
  void check(const Word* words, const Range& range) {
    if (uses_workspace_) packing_.program.private_arrays.check(words, range);
    if (!checked_.empty()) check_foreign_addresses(words);
  }
  /// Packs parameter space for a walk whose spill the resident holds.
  void pack_params(const Word* words, const DeviceCopy& resident);
  /// Whether it is debug code, whose addresses are checked on every launch.
  [[nodiscard]] bool debugs() const { return debugs_; }
  /// Launches what was last packed. `results` are a reduction's. For debug code it waits, and throws for a fault.
  void launch(const DeviceCopy& resident, backend::Queue& queue, const Range& range, backend::Workspace& workspace,
              std::span<void* const> results) const {
    if (!plain_)
      return debugs_ ? launch_and_wait(resident, queue, range, workspace, results)
                     : launch_with_workspace(resident, queue, range, workspace, results);
    resident.module().launch(queue, range, params_.data(), resident.global());
  }

 private:
  struct Extent {
    Word address = 0;
    Word count = 0;

    friend bool operator==(const Extent&, const Extent&) = default;
  };

  void check_foreign_addresses(const Word* words);
  void launch_with_workspace(const DeviceCopy& resident, backend::Queue& queue, const Range& range,
                             backend::Workspace& workspace, std::span<void* const> results) const;
  void launch_and_wait(const DeviceCopy& resident, backend::Queue& queue, const Range& range,
                       backend::Workspace& workspace, std::span<void* const> results) const;

  Hardware hardware_;
  std::shared_ptr<Variant> variant_;
  bool uses_workspace_;
  bool debugs_;
  bool plain_;        ///< Neither of those, in one test.
  bool asks_system_;  ///< Whether host memory is to be checked, which a device on the host doesn't do.
  Packing packing_;
  std::vector<std::byte> params_;
  /// The last two that each foreign address passed with, since asking the driver costs as much as the rest.
  std::vector<std::array<Extent, 2>> checked_;
};

}  // namespace kiln::runtime
