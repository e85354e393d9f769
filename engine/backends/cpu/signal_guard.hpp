#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace kiln::cpu {

struct HardwareFault {
  std::string_view what;
  const void* address = nullptr;
  bool is_access = false;  ///< Then the address is the data's, and otherwise the instruction's.
};

/// Handles the signals of hardware faults while one exists, and then gives the host its handlers back. A signal that
/// doesn't come from `run` goes on to the host's handler meanwhile.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

  /// Any thread may call it while a guard exists. A fault abandons `action`, and runs none of its destructors.
  [[nodiscard]] static std::optional<HardwareFault> run(const std::function<void()>& action);
};

}  // namespace kiln::cpu
