#include <string_view>
#include <vector>

#include "tests/bench/each_device.hpp"
#include "tests/bench/ocean_case.hpp"

// The ocean's rules ask for folds, and `dynamic` would forbid all folding. These types hold the same closure with
// neither annotation, which leaves the choice to `fold_integers`.
namespace kiln::bench::unannotated {

struct Field {
  Field(const ocean::Field& field) : data(field.data), grid(*field.grid) {}

  Buffer<double> data;
  ocean::Grid grid;
};

struct Variable {
  Variable(const ocean::Variable& from)
      : now(from.now), next(from.next), diffusivity(from.diffusivity), wall(from.wall) {}

  Field now;
  Field next;
  double diffusivity;
  ocean::Wall wall;
};

struct Flow {
  Variable h, u, v;
  Field transport_x, transport_y;
};

struct State {
  explicit State(const ocean::State& from)
      : physics(from.physics),
        scheme(from.scheme),
        flow{from.flow.h, from.flow.u, from.flow.v, from.flow.transport_x, from.flow.transport_y},
        tracers(from.tracers.begin(), from.tracers.end()) {}

  ocean::Physics physics;
  ocean::Scheme scheme;
  Flow flow;
  std::vector<Variable> tracers;
};

}  // namespace kiln::bench::unannotated

template <>
struct kiln::adapt<kiln::bench::unannotated::Field> {
  KILN_FIELDS(kiln::bench::unannotated::Field, data, grid);
  static constexpr std::string_view methods = adapt<ocean::Field>::methods;
};
KILN_ADAPT(kiln::bench::unannotated::Variable, now, next, diffusivity, wall);
KILN_ADAPT(kiln::bench::unannotated::Flow, h, u, v, transport_x, transport_y);
KILN_ADAPT(kiln::bench::unannotated::State, physics, scheme, flow, tracers);

namespace kiln::bench::unannotated {
namespace {

constexpr int launches = 3;

/// Launches as ocean::TracerKernel does.
[[nodiscard]] Trial trial(const Engine& engine, const OceanCase& ocean, const ocean::Tiling& tiling,
                          bool fold_integers) {
  const ocean::Config& config = ocean.config();
  const Kernel kernel =
      engine.kernel(ocean::kernel_source(), "step_tracers",
                    {.defines = {{"OCEAN_BATCH", std::to_string(tiling.batch)}}, .fold_integers = fold_integers});
  Range cells = range(config.nx, config.ny, tiling.groups(config.tracers)).block(tiling.block);
  if (tiling.resident_threads != 0) cells = cells.launch_bounds(tiling.resident_threads, 1);
  const Stream stream = ocean.device().stream();
  return train(
      launches,
      [=, state = State(ocean.state()), batches = tiling.batches(config.tracers)] {
        kernel(stream, cells, state, batches);
      },
      [stream] { stream.synchronize(); });
}

void compare(Session& session, const Engine& engine, const Device& device, const std::string& label) {
  const bool gpu = label == "GPU";
  const ocean::Tiling& tiling = gpu ? ocean::gpu_tiling : ocean::cpu_tiling;
  OceanCase ocean(engine, device, gpu ? ocean::Config{.nx = 2048, .ny = 1024} : ocean::Config{.nx = 256, .ny = 128});
  session.note(label + " fold_integers: " + ocean.describe());
  for (const int order : ocean::orders) {
    ocean.set_order(order);
    // Each order gets its own engine. In a single engine the radius would change between launches, and be demoted.
    const Engine fresh = session.engine();
    const std::vector<Trial> trials{ocean.trial(launches, tiling), trial(fresh, ocean, tiling, true),
                                    trial(fresh, ocean, tiling, false)};
    ocean.require_same_results(trials);
    const std::vector<double> times = medians(11, trials);
    const std::string name = label + " tracers under fold_integers, order " + std::to_string(order);
    session.add({name, times[1], "with fold", times[0], at_most(1.1)});
    session.add({name, times[1], "with neither", times[2]});
  }
}

void run(Session& session) {
  on_each_device(session, [&](const auto&... where) { compare(session, where...); });
}

const Registration entry({"fold-integers", "the ocean's tracer kernel with no fold, under fold_integers", run});

}  // namespace
}  // namespace kiln::bench::unannotated
