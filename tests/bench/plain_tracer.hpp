#pragma once

namespace kiln::bench {

/// A tracer with plain pointers, for the baselines that don't use kiln.
struct PlainTracer {
  const double* now;
  double* next;
  double diffusivity;
};

}  // namespace kiln::bench
