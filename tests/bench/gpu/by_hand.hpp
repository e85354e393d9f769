#pragma once

#include <memory>
#include <string>

#include "tests/bench/bare/cuda.hpp"
#include "tests/bench/ocean_case.hpp"

namespace kiln::bench {

/// The text of tracers_by_hand.cu, with the macros of one configuration.
[[nodiscard]] std::string source_by_hand(const ocean::Config& config, const ocean::Tiling& tiling);

/// The hand-written tracer kernel, compiled by bare NVRTC and launched by the bare driver.
class KernelByHand {
 public:
  KernelByHand(const OceanCase& ocean, const ocean::Tiling& tiling);

  [[nodiscard]] Trial trial(int launches, Dim3 block) const;
  [[nodiscard]] std::size_t registers() const;

 private:
  const OceanCase& ocean_;
  int groups_;
  std::shared_ptr<const bare::Module> module_;
};

}  // namespace kiln::bench
