#pragma once

#include <kiln/kiln.hpp>

#include <string_view>

#include "examples/ocean/config.hpp"
#include "examples/ocean/state.hpp"

namespace ocean {

/// How the tracers are divided among a launch's iterations.
struct Tiling {
  /// How many tracers an iteration loads before it stores any.
  int batch = 1;
  /// How many tracers an iteration steps, rounded up to whole batches. 0 means all of them.
  int group = 1;
  /// The launch bound: how many threads a multiprocessor's registers are divided among. With 0 there is no bound, and
  /// ptxas saves registers by delaying a batch's loads.
  int resident_threads = 0;
  kiln::Dim3 block{64, 4};

  [[nodiscard]] int batches(int tracers) const { return ((group == 0 ? tracers : group) + batch - 1) / batch; }
  [[nodiscard]] int groups(int tracers) const { return (tracers - 1) / (batches(tracers) * batch) + 1; }
};

/// A GPU thread steps every tracer, so that it reads the flow once.
inline constexpr Tiling gpu_tiling{.batch = 4, .group = 0, .resident_threads = 768, .block = {64, 4}};
/// On a CPU an iteration steps one tracer, so that a row is a plain loop that the compiler can vectorise.
inline constexpr Tiling cpu_tiling{.batch = 1, .group = 1};

/// The text of kernels.cu.
[[nodiscard]] std::string_view kernel_source();

/// The kernel that takes nearly all of a step's time.
class TracerKernel {
 public:
  TracerKernel(const kiln::Engine& engine, const Config& config, const Tiling& tiling);

  void operator()(const kiln::Stream& stream, const State& state, kiln::Interval rows) const;
  [[nodiscard]] kiln::Plan plan(const std::string& target, const State& state) const;

 private:
  [[nodiscard]] auto with_arguments(const State& state, kiln::Interval rows, const auto& action) const;

  Tiling tiling_;
  bool fold_;
  kiln::Kernel kernel_;
};

/// Allocates the fields for a configuration, and fills them with zeros.
[[nodiscard]] State allocate_state(const kiln::Device& device, const Config& config);

/// Shallow water in a channel, carrying tracers. All work is queued on the device's default stream.
class Model {
 public:
  Model(const kiln::Engine& engine, const kiln::Device& device, const Config& config);

  void step();
  /// Computes the next values in these rows. It reads present values up to a halo's width beyond them.
  void advance(kiln::Interval rows) const;
  /// Makes the next values the present ones, and fills their halos.
  void finish_step();

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const Grid& grid() const { return *state_.flow.h.now.grid; }
  /// Says which memory holds each of the tracer kernel's arguments on this device.
  [[nodiscard]] kiln::Plan plan() const { return step_tracers_.plan(device_.target(), state_); }

 private:
  void launch(const kiln::Kernel& kernel, const kiln::Range& range, const auto& closure) const;
  void fill_halos() const;

  kiln::Device device_;
  bool fold_;
  State state_;
  kiln::Kernel find_transport_;
  kiln::Kernel step_thickness_;
  kiln::Kernel step_velocity_;
  TracerKernel step_tracers_;
  kiln::Kernel wrap_columns_;
  kiln::Kernel reflect_rows_;
};

}  // namespace ocean
