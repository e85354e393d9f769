#pragma once

#include <kiln/kiln.hpp>

#include <string>
#include <vector>

#include "examples/ocean/model.hpp"
#include "tests/bench/harness/bench.hpp"
#include "tests/bench/plain_tracer.hpp"

namespace kiln::bench {

/// An ocean that is ready for its tracer kernel. Every side of a comparison runs on this same memory.
class OceanCase {
 public:
  OceanCase(const Engine& engine, const Device& device, const ocean::Config& config);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const ocean::Config& config() const { return config_; }
  [[nodiscard]] const ocean::State& state() const { return state_; }
  [[nodiscard]] const ocean::Grid& grid() const { return *state_.flow.h.now.grid; }
  [[nodiscard]] std::vector<PlainTracer> plain_tracers() const;
  [[nodiscard]] std::string describe() const;

  void set_order(int order);
  /// Times kiln's tracer kernel.
  [[nodiscard]] Trial trial(int launches, const ocean::Tiling& tiling, bool fold = true) const;
  /// Runs each trial on cleared results, and requires that all give what the first does, to rounding.
  void require_same_results(const std::vector<Trial>& trials) const;

 private:
  Engine engine_;
  Device device_;
  ocean::Config config_;
  ocean::State state_;
};

}  // namespace kiln::bench
