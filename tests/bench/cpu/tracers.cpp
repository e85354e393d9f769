#include <fstream>
#include <iostream>
#include <string>

#include "tests/bench/cpu/loops/loops.hpp"
#include "tests/bench/harness/library.hpp"
#include "tests/bench/ocean_case.hpp"

namespace kiln::bench {
namespace {

constexpr int launches = 3;
constexpr int repeats = 21;

[[nodiscard]] Library open_loops() {
#ifdef KILN_BUILD_CPU_FEATURES
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.ends_with(":" KILN_BUILD_CPU_FEATURES)) return {"libkiln_bench_loops.so"};
  }
  throw Skipped("its baselines were built for another CPU: build them here");
#else
  throw Skipped("its baselines need oneTBB: install libtbb-dev and build again");
#endif
}

[[nodiscard]] OceanCase make_ocean(Session& session) {
  const Engine engine = session.engine();
  return {engine, session.device(engine, "cpu"), {.nx = fixed_nx, .ny = fixed_ny, .tracers = fixed_tracers}};
}

[[nodiscard]] Trial loop_trial(const OceanCase& ocean, void (*step)(const LoopArguments&)) {
  const auto launch = [&ocean, step, tracers = ocean.plain_tracers()] {
    const ocean::Grid& grid = ocean.grid();
    const ocean::Flow& flow = ocean.state().flow;
    step({grid.nx, grid.ny, grid.pitch, grid.origin, ocean.config().order, ocean.config().tracers, tracers.data(),
          flow.transport_x.data.data(), flow.transport_y.data.data(), flow.h.now.data.data(), flow.h.next.data.data()});
  };
  return train(launches, launch, [] {});
}

void run(Session& session) {
  const Library loops = open_loops();
  OceanCase ocean = make_ocean(session);
  session.note("CPU tracers: " + ocean.describe() + ", on oneTBB's " +
               std::to_string(loops.find<decltype(loop_threads)>("loop_threads")()) + " threads on every side");
  for (const int order : ocean::orders) {
    ocean.set_order(order);
    const std::vector<Trial> trials{
        ocean.trial(launches, ocean::cpu_tiling),
        loop_trial(ocean, loops.find<decltype(step_with_run_time_sizes)>("step_with_run_time_sizes")),
        loop_trial(ocean, loops.find<decltype(step_with_template_sizes)>("step_with_template_sizes"))};
    ocean.require_same_results(trials);
    const std::vector<double> times = medians(repeats, trials);
    const std::string name = "CPU tracers, order " + std::to_string(order);
    session.add({name, times[0], "loops with run-time sizes", times[1], at_most(0.5)});
    session.add({name, times[0], "loops with template sizes", times[2], at_most(1.1)});
  }
}

void sweep(Session& session) {
  OceanCase ocean = make_ocean(session);
  std::vector<std::vector<std::string>> lines{{"order", "batch", "time"}};
  for (const int order : ocean::orders) {
    ocean.set_order(order);
    for (const int batch : {1, 2, 4}) {
      const double time = medians(repeats, {ocean.trial(1, {.batch = batch, .group = batch})})[0];
      lines.push_back({std::to_string(order), std::to_string(batch), format(time, Unit::seconds)});
    }
  }
  print_table(std::cout, lines);
}

const Registration entry({"cpu-tracers", "the ocean's tracer kernel against C++ loops at -O3 -march=native", run,
                          sweep});

}  // namespace
}  // namespace kiln::bench
