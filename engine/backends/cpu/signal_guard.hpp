#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace kiln::cpu {

struct HardwareFault {
  std::string_view what;
  const void* address = nullptr;
  bool is_access = false;  ///< Whether `address` is that of the data. Otherwise it is the instruction's.
};

/// While any SignalGuard exists, kiln handles the signals of hardware faults, and passes those that don't come from
/// `run` to the host's handlers. Destroying the last guard restores the host's handlers.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

  /// Runs `action`, on any thread, while a guard exists. A fault ends `action` without running its destructors.
  [[nodiscard]] static std::optional<HardwareFault> run(const std::function<void()>& action);
};

}  // namespace kiln::cpu
