#pragma once

namespace kiln::bench {

/// A tracer as code without kiln holds it.
struct PlainTracer {
  const double* now;
  double* next;
  double diffusivity;
};

}  // namespace kiln::bench
