#include "tests/bench/cpu/loops/loops.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <cmath>
#include <cstddef>

#include "examples/ocean/grid.hpp"
#include "examples/ocean/scheme.hpp"

namespace kiln::bench {
namespace {

struct RunTimeSizes {
  int nx;
  int ny;
  int pitch;
  int origin;
  int tracers;
  ocean::Scheme scheme;
};

template <int Nx, int Ny, int Tracers, int Order>
struct TemplateSizes {
  static constexpr int nx = Nx;
  static constexpr int ny = Ny;
  static constexpr int pitch = ocean::Grid(Nx, Ny).pitch;
  static constexpr int origin = ocean::Grid(Nx, Ny).origin;
  static constexpr int tracers = Tracers;
  static constexpr ocean::Scheme scheme = ocean::upwind(Order);
};

/// The amount that crosses the face between c[-stride] and c[0].
[[gnu::always_inline]] inline double flux(const ocean::Scheme& scheme, const double* c, std::ptrdiff_t stride,
                                          double transport, double diffusivity) {
  double centred = 0;
  double damping = 0;
  for (int k = 0; k < scheme.radius; ++k) {
    centred += scheme.centred.data()[k] * (c[k * stride] + c[-(k + 1) * stride]);
    damping += scheme.damping.data()[k] * (c[k * stride] - c[-(k + 1) * stride]);
  }
  const double mixing = diffusivity + transport * transport;
  return transport * centred - std::abs(transport) * damping - mixing * (c[0] - c[-stride]);
}

// If this were inlined, the compiler would forget that the pointers are __restrict.
[[gnu::noinline]] void step_row(const auto& sizes, const double* __restrict c, double* __restrict next,
                                double diffusivity, const double* __restrict x, const double* __restrict y,
                                const double* __restrict h_now, const double* __restrict h_next) {
  const std::ptrdiff_t pitch = sizes.pitch;
  for (std::ptrdiff_t i = 0; i < sizes.nx; ++i) {
    const double outflow = flux(sizes.scheme, c + i + 1, 1, x[i + 1], diffusivity) -
                           flux(sizes.scheme, c + i, 1, x[i], diffusivity) +
                           flux(sizes.scheme, c + i + pitch, pitch, y[i + pitch], diffusivity) -
                           flux(sizes.scheme, c + i, pitch, y[i], diffusivity);
    next[i] = (h_now[i] * c[i] - outflow) * (1 / h_next[i]);
  }
}

void step(const auto& sizes, const LoopArguments& arguments) {
  tbb::parallel_for(tbb::blocked_range(0, sizes.tracers * sizes.ny), [&](const tbb::blocked_range<int>& rows) {
    for (int n = rows.begin(); n < rows.end(); ++n) {
      const PlainTracer& tracer = arguments.tracers[n / sizes.ny];
      const std::ptrdiff_t row = sizes.origin + std::ptrdiff_t{sizes.pitch} * (n % sizes.ny);
      step_row(sizes, tracer.now + row, tracer.next + row, tracer.diffusivity, arguments.transport_x + row,
               arguments.transport_y + row, arguments.h_now + row, arguments.h_next + row);
    }
  });
}

}  // namespace
}  // namespace kiln::bench

using namespace kiln::bench;

void step_with_run_time_sizes(const LoopArguments& arguments) {
  step(RunTimeSizes{arguments.nx, arguments.ny, arguments.pitch, arguments.origin, arguments.tracer_count,
                    ocean::upwind(arguments.order)},
       arguments);
}

void step_with_template_sizes(const LoopArguments& arguments) {
  if (arguments.order == 1) step(TemplateSizes<fixed_nx, fixed_ny, fixed_tracers, 1>{}, arguments);
  if (arguments.order == 3) step(TemplateSizes<fixed_nx, fixed_ny, fixed_tracers, 3>{}, arguments);
  if (arguments.order == 5) step(TemplateSizes<fixed_nx, fixed_ny, fixed_tracers, 5>{}, arguments);
}

int loop_threads() { return tbb::this_task_arena::max_concurrency(); }
