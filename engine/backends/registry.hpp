#pragma once

#include <vector>

#include "engine/backends/backend.hpp"
#include "engine/support/log.hpp"

namespace kiln::backend {

/// Finds the back end for the name of a device or a target. An unknown name throws Error. Any thread may use it.
class Registry {
 public:
  /// Holds the real back ends.
  Registry();
  /// Holds a dry back end in place of each real one if KILN_DRY_RUN is set.
  [[nodiscard]] static Registry from_environment();

  [[nodiscard]] std::shared_ptr<Device> open_device(std::string_view name) const;
  /// Opens a device of the first back end that has one, and logs why it passed over the others.
  [[nodiscard]] std::shared_ptr<Device> open_default_device(const Log& log) const;
  [[nodiscard]] std::shared_ptr<const Compiler> compiler_for(std::string_view target) const;
  /// Takes any target that a cache may hold. One that no back end knows gets the default traits.
  [[nodiscard]] Traits traits_of(std::string_view target) const;
  /// Runs the checks of every back end, and returns whether any of them can be used.
  [[nodiscard]] bool check(Checkup& checkup) const;

 private:
  std::vector<std::shared_ptr<Backend>> backends_;
};

/// The real compiler for a target such as "sm_90" or "cpu". Needs no device.
[[nodiscard]] inline std::shared_ptr<const Compiler> compiler_for(std::string_view target) {
  return Registry().compiler_for(target);
}

}  // namespace kiln::backend
