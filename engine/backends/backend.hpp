#pragma once

#include <functional>

#include "engine/backends/device.hpp"

// What a back end gives the registry. A new one implements Backend, Compiler and Device in a folder of its own, and is
// added to the list in registry.cpp.
namespace kiln::backend {

/// What is known of a back end without loading its driver or its compiler.
struct Traits {
  std::string_view device_name{};     ///< As "cuda".
  bool has_ordinals = false;          ///< Whether a device's name may end in a number, as "cuda:1" does.
  std::string_view target_prefix{};   ///< Every target of this back end starts with it.
  std::string_view typical_target{};  ///< For messages, and for a dry run on a machine with no such device.
  bool has_shared_memory = false;     ///< Whether a block's scratch arrays can lie in CUDA shared memory.
  bool has_ptx = false;
};

/// The report of `kiln doctor`, as a back end sees it.
class Checkup {
 public:
  virtual ~Checkup() = default;

  /// Adds a line, and returns whether the thing is there. `look` returns what it found, or throws the remedy.
  virtual bool check(std::string_view name, const std::function<std::string()>& look) = 0;
  /// Compiles a sum with an atomic and <cmath>. Throws Error if that fails, or if no compiler is installed.
  virtual void try_compile(std::string_view target) = 0;
  /// Compiles that sum with the standard headers that kiln doesn't supply itself. Throws Error if that fails.
  virtual void try_headers(std::string_view target) = 0;
  /// Runs that sum, with those headers, on the device. Throws Error if that fails or gives a wrong result.
  virtual void try_launch(std::string_view device) = 0;
};

/// Each engine has its own instances, so constructing one must load nothing. Any thread may call any member.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  /// Why no device can be opened, with the remedy. Returns nothing if one can.
  [[nodiscard]] virtual std::optional<std::string> why_no_device() const { return std::nullopt; }
  /// Returns the same object for the same device, for as long as the caller holds it.
  [[nodiscard]] virtual std::shared_ptr<Device> open_device(std::optional<int> ordinal) = 0;
  /// Needs no device, nor an installed compiler. Returns null if the target isn't one of this back end's.
  [[nodiscard]] virtual std::shared_ptr<const Compiler> compiler_for(std::string_view target) const = 0;
  /// Checks all that the back end needs, and returns whether this machine can compile or run its kernels.
  virtual bool check(Checkup& checkup) const = 0;
};

/// The end of a line of `kiln doctor`. It is empty if no compiler is installed, since the cached code sets the limits.
[[nodiscard]] std::string describe_limits(const Compiler& compiler, std::optional<std::size_t> param_limit = {});
/// How many cores this process may run on.
[[nodiscard]] unsigned usable_cores();

}  // namespace kiln::backend
