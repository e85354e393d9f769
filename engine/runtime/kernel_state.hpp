#pragma once

#include <kiln/error.hpp>
#include <kiln/range.hpp>

#include <memory>
#include <mutex>
#include <vector>

#include "engine/closure/value.hpp"
#include "engine/runtime/variant_table.hpp"

namespace kiln::runtime {

[[nodiscard]] inline backend::LaunchForm form_of(const Range& range) {
  return {range.rank(), range.control().max_threads, range.control().min_blocks};
}

}  // namespace kiln::runtime

namespace kiln::detail {

class StreamState;

/// A source and an entry, within one engine.
class KernelState {
 public:
  KernelState(std::shared_ptr<runtime::Services> services, build::KernelSource source, const KernelOptions& options);
  ~KernelState();

  [[nodiscard]] const build::KernelSource& source() const { return source_; }
  [[nodiscard]] runtime::Services& services() const { return *services_; }
  [[nodiscard]] std::size_t variant_budget() const { return variants_.budget(); }

  /// `device_limit` caps parameter space further than the engine's option does.
  [[nodiscard]] std::shared_ptr<runtime::Variant> variant_for(closure::ValueTree& values, const Range& range,
                                                              const backend::Compiler& compiler,
                                                              std::optional<std::size_t> device_limit);

  /// The stream is told when the kernel goes.
  void note_stream(std::weak_ptr<StreamState> stream);

  /// Runs `action`, and puts the kernel's name in front of any Error.
  template <std::invocable Action>
  decltype(auto) naming_errors(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw_named(error);
    }
  }

 private:
  [[noreturn]] void throw_named(const Error& error) const;

  std::shared_ptr<runtime::Services> services_;
  build::KernelSource source_;
  bool fold_integers_;
  runtime::VariantTable variants_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<StreamState>> streams_;
};

}  // namespace kiln::detail
