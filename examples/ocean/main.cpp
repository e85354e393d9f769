#include <kiln/kiln.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string_view>

#include "examples/ocean/checks.hpp"
#include "examples/ocean/model.hpp"
#include "examples/ocean/options.hpp"
#include "examples/ocean/picture.hpp"
#include "examples/ocean/progress.hpp"
#include "examples/ocean/reference.hpp"

namespace ocean {
namespace {

/// This is far above rounding error, and far below the error from one wrong weight or halo cell.
constexpr double tolerance = 1e-11;

/// Takes the steps from `first` to `last`, and returns their time in milliseconds.
double take_steps(Model& model, const kiln::Device& device, const Progress& progress, int first, int last) {
  const auto start = std::chrono::steady_clock::now();
  for (int step = first; step <= last; ++step) {
    model.step();
    if (!progress.due(step)) continue;
    device.synchronize();
    progress.show(step);
  }
  device.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

[[nodiscard]] bool report(std::string_view check, double error) {
  const bool passed = error <= tolerance;
  std::cout << check << ": " << error << (passed ? ", passed" : ", FAILED") << " (limit " << tolerance << ")\n";
  return passed;
}

void show_plan(const kiln::Engine& engine, const Options& options) {
  const TracerKernel kernel(engine, options.config, options.plan_target == "cpu" ? cpu_tiling : gpu_tiling);
  std::cout << kernel.plan(options.plan_target, allocate_state(engine.device("cpu"), options.config)) << '\n';
}

[[nodiscard]] bool simulate(const kiln::Engine& engine, const Options& options) {
  const Config& config = options.config;
  const kiln::Device device = options.device.empty() ? engine.device() : engine.device(options.device);
  std::cout << config.nx << " x " << config.ny << " cells, " << config.tracers << " tracers, order " << config.order
            << (config.fold ? ", folded" : ", nothing folded") << ", on " << device.name() << " ("
            << device.description() << ")\n\n"
            << std::flush;
  Model model(engine, device, config);
  std::cout << "The tracer kernel's closure:\n" << model.plan() << '\n' << std::flush;

  const Snapshot start(model.state());
  const Progress progress(options.steps);
  const int checked = std::min(options.checked_steps, options.steps);
  const double first_step_ms = take_steps(model, device, progress, 1, 1);
  double later_steps_ms = take_steps(model, device, progress, 2, checked);
  Snapshot reference = start;
  for (int step = 0; step < checked; ++step) step_reference(reference, model.state());
  const double difference = largest_difference(Snapshot(model.state()), reference);
  later_steps_ms += take_steps(model, device, progress, checked + 1, options.steps);
  const Snapshot end(model.state());

  std::cout << std::setprecision(3) << '\n';
  if (options.steps > 1) std::cout << "Time a step: " << later_steps_ms / (options.steps - 1) << " ms\n";
  std::cout << "First step: " << static_cast<long long>(first_step_ms) << " ms\n"
            << "Kernels: " << engine.stats().compiles << " compiled, " << engine.stats().disk_hits
            << " from the cache\n";
  const bool agrees = report("Difference from the host reference at step " + std::to_string(checked), difference);
  const bool conserves = report("Drift in the amount of water or of any tracer", largest_drift(start, end));
  if (!options.picture.empty()) {
    write_picture(end, options.picture);
    std::cout << "Picture: " << std::filesystem::absolute(options.picture).string() << '\n';
  }
  return agrees && conserves;
}

}  // namespace
}  // namespace ocean

int main(int argc, char** argv) {
  const auto parsed = ocean::parse_options(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<ocean::Options>(parsed);
  try {
    const kiln::Engine engine({.param_limit = options.param_limit});
    if (options.plan_target.empty()) return ocean::simulate(engine, options) ? EXIT_SUCCESS : EXIT_FAILURE;
    ocean::show_plan(engine, options);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "ocean: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
