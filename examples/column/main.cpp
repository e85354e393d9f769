// Solves implicit vertical diffusion in many columns, whose depth is known only at run time. Each column's solver works
// in two kiln::scratch arrays.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <kiln/kiln.hpp>

#include <cmath>
#include <cstdio>
#include <string_view>

namespace {

constexpr std::string_view solver_source =
#include "embedded/solver.cu.inc"
    ;

// In a column of unit depth, 1 + cos(pi z) decays to 1 + exp(-diffusivity pi^2 t) cos(pi z).
constexpr std::string_view analytic_source = R"(
  constexpr double pi = 3.141592653589793;
  double diffusivity(kiln::index column, const auto& run) { return (column + 1.0) / run.columns; }
  double exact(kiln::index column, kiln::index k, const auto& run, double time) {
    return 1 + exp(-diffusivity(column, run) * pi * pi * time) * cos(pi * (k + 0.5) / run.depth);
  }
  void start(kiln::index column, kiln::index k, const auto& run, auto field, auto numbers) {
    field[k * run.columns + column] = exact(column, k, run, 0);
    if (k == 0) numbers[column] = diffusivity(column, run) * run.time / run.steps * run.depth * run.depth;
  }
  struct Terms { double error, content; };
  Terms compare(kiln::index column, kiln::index k, const auto& run, auto field) {
    const double value = field[k * run.columns + column];
    return {fabs(value - exact(column, k, run, run.time)), value};
  })";

struct Run {
  int depth = 128;
  int columns = 4096;
  int steps = 200;
  double time = 0.1;
  bool fold = false;
};

}  // namespace

KILN_ADAPT(Run, depth, columns, steps, time);

namespace {

[[nodiscard]] bool simulate(const Run& run) {
  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  const kiln::Stream& stream = device.stream();
  const kiln::Range cells = kiln::range(run.columns, run.depth);
  const auto field = device.zeros<double>(static_cast<std::size_t>(cells.size()));
  const auto numbers = device.zeros<double>(static_cast<std::size_t>(run.columns));
  engine.kernel(analytic_source, "start")(stream, cells, run, field, numbers);

  const kiln::Kernel diffuse = engine.kernel(solver_source, "diffuse");
  const auto work = run.fold ? kiln::scratch<double>(kiln::fold(run.depth)) : kiln::scratch<double>(run.depth);
  const kiln::Range columns = kiln::range(run.columns);
  for (int step = 0; step < run.steps; ++step) diffuse(stream, columns, field, numbers, work, work);

  const auto [error, content] =
      engine.kernel(analytic_source, "compare")
          .reduce(stream, cells, std::tuple{kiln::max<double>, kiln::sum<double>}, run, field);
  // The scheme is of first order in time and second order in space. At the run's end time, the constants of both error
  // terms are under 0.4.
  const double bound = 0.4 / run.steps + 0.4 / run.depth / run.depth;
  const double drift = content / static_cast<double>(cells.size()) - 1;
  const kiln::Plan plan = diffuse.plan(device.target(), columns, field, numbers, work, work);
  std::printf("%d columns of %d levels on %s, with work arrays in %s\n", run.columns, run.depth, device.name().c_str(),
              plan.scratch.front().storage == kiln::Plan::Storage::registers ? "registers" : "pooled memory");
  std::printf("largest error against the analytic solution: %.2e (bound %.2e); drift of the mean: %.1e\n", error, bound,
              drift);
  return error <= bound && std::abs(drift) < 1e-6;
}

}  // namespace

int main(int argc, char** argv) try {
  Run run;
  CLI::App app("Diffuses a profile down many columns, and checks it against the analytic solution.", "column");
  app.option_defaults()->always_capture_default();
  app.add_option("--depth", run.depth, "Levels in a column")->check(CLI::Range(2, 100'000));
  app.add_option("--columns", run.columns, "Columns, each with its own diffusivity")->check(CLI::Range(1, 1 << 26));
  app.add_option("--steps", run.steps, "Time steps")->check(CLI::Range(1, 1'000'000));
  app.add_flag("--fold", run.fold, "Compile the depth into the kernel, which puts short columns in registers");
  CLI11_PARSE(app, argc, argv);
  const bool agrees = simulate(run);
  std::puts(agrees ? "ok" : "FAILED");
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "column: %s\n", error.what());
  return 1;
}
