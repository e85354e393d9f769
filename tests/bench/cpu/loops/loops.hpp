#pragma once

#include "tests/bench/plain_tracer.hpp"

namespace kiln::bench {

/// The grid and the count of tracers that the templated loops are built for.
inline constexpr int fixed_nx = 256;
inline constexpr int fixed_ny = 128;
inline constexpr int fixed_tracers = 100;

struct LoopArguments {
  int nx;
  int ny;
  int pitch;
  int origin;
  int order;
  int tracer_count;
  const PlainTracer* tracers;
  const double* transport_x;
  const double* transport_y;
  const double* h_now;
  const double* h_next;
};

}  // namespace kiln::bench

// The ocean's tracer step in ordinary C++ on oneTBB. It is a module of its own, built for this machine's CPU,
// so that the benchmark program also starts on other machines.
extern "C" {
void step_with_run_time_sizes(const kiln::bench::LoopArguments& arguments);
void step_with_template_sizes(const kiln::bench::LoopArguments& arguments);
int loop_threads();
}
