#pragma once

#include <kiln/reduction.hpp>

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/device_copy.hpp"
#include "engine/runtime/device_state.hpp"
#include "engine/runtime/kernel_state.hpp"

namespace kiln::runtime {

/// The reductions of a launch, and where the device writes their results.
struct ResultAddresses {
  std::uint64_t code = 0;  ///< Each reduction's type and operation, as detail::Reducer packs them.
  std::size_t count = 0;
  std::array<void*, detail::max_reductions> to{};

  [[nodiscard]] std::span<void* const> addresses() const { return {to.data(), count}; }
};

/// Turns flattened arguments of one signature into launches of one variant on one device. The signature is the part
/// of the words that the code and the layout depend on: types, names, lengths and folded values.
class Dispatch {
 public:
  /// Finds or compiles the variant. This is the slow path of a launch.
  Dispatch(detail::KernelState& kernel, Hardware hardware, const backend::LaunchForm& form,
           arguments::ValueTree& values);

  [[nodiscard]] const backend::LaunchForm& form() const { return form_; }
  [[nodiscard]] const std::shared_ptr<Variant>& variant() const { return variant_; }
  [[nodiscard]] const layout::PackProgram& program() const { return program_; }
  /// Debug code has all its addresses checked at every launch, and each launch is waited for.
  [[nodiscard]] bool debugs() const { return debugs_; }

  /// Storage for this variant's spill, with nothing in it yet.
  [[nodiscard]] std::unique_ptr<DeviceCopy> new_device_copy() const {
    return std::make_unique<DeviceCopy>(hardware_.backend, variant_->module_on(hardware_.backend, variables_));
  }

  /// Throws, with the member's path, if the arguments point to memory that the device can't reach, or have private
  /// arrays that can't serve the range.
  void check(const Word* words, const Range& range, backend::Queue& queue) {
    if (uses_workspace_) program_.private_arrays.check(words, range);
    for (std::size_t i = 0; i < checked_.size(); ++i) check_address(i, words, queue);
  }
  /// Fills parameter space from arguments whose spill the copy holds.
  void pack_params(const Word* words, const DeviceCopy& copy);
  /// Launches with what was last packed. `results` are a reduction's.
  void launch(const DeviceCopy& copy, backend::Queue& queue, const Range& range, backend::Workspace& workspace,
              std::span<void* const> results) const {
    if (debugs_) [[unlikely]]
      return launch_and_wait(copy, queue, range, workspace, results);
    if (uses_workspace_) return launch_with_workspace(copy, queue, range, workspace, results);
    copy.module().launch(queue, range, params_.data(), copy.global());
  }

 private:
  using AddressAndCount = std::pair<Word, Word>;

  void check_address(std::size_t nth, const Word* words, backend::Queue& queue);
  void launch_with_workspace(const DeviceCopy& copy, backend::Queue& queue, const Range& range,
                             backend::Workspace& workspace, std::span<void* const> results) const;
  void launch_and_wait(const DeviceCopy& copy, backend::Queue& queue, const Range& range, backend::Workspace& workspace,
                       std::span<void* const> results) const;

  Hardware hardware_;
  backend::LaunchForm form_;
  std::shared_ptr<Variant> variant_;
  bool uses_workspace_;
  bool debugs_;
  layout::PackProgram program_;
  std::vector<std::byte> params_;
  /// The last two values with which each foreign address passed, so that swapped pointers cost no call to the driver.
  std::vector<std::array<AddressAndCount, 2>> checked_;
  ProgramVariables& variables_;
};

}  // namespace kiln::runtime
