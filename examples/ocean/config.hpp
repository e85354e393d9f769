#pragma once

#include <kiln/options.hpp>

namespace ocean {

struct Config {
  int nx = 160;
  int ny = 90;
  int tracers = 100;
  int order = 5;
  bool no_slip = false;
  /// If false, kernels get every size, weight and length as a run-time value, and not as a constant.
  bool fold = true;
  kiln::KernelOptions kernel_options{};
};

}  // namespace ocean
