// The ocean split over MPI ranks:  mpiexec -n 4 mpi_ocean [NX [NY [TRACERS [STEPS]]]]
// The ranks use one cache, so each kernel is compiled by the first rank that needs it, while the others wait.

#include <kiln/kiln.hpp>

#include <mpi.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "examples/mpi/slab.hpp"
#include "examples/ocean/checks.hpp"

namespace ocean {
namespace {

constexpr int usage_status = 2;
constexpr double tolerance = 1e-11;

struct Run {
  Config config{.nx = 192, .ny = 108, .tracers = 10};
  int steps = 200;
  int rank = 0;
  int ranks = 1;
};

[[nodiscard]] bool read_arguments(const std::vector<std::string_view>& arguments, Run& run) {
  constexpr int largest = 16'384;
  const std::array values{&run.config.nx, &run.config.ny, &run.config.tracers, &run.steps};
  if (arguments.size() > values.size()) return false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view text = arguments[i];
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), *values[i]);
    if (error != std::errc{} || stop != text.data() + text.size() || *values[i] < 1 || *values[i] > largest)
      return false;
  }
  return run.config.nx >= Grid::max_radius && run.config.ny / run.ranks >= 2 * Grid::max_radius;
}

/// Gathers every rank's rows on rank 0, whose fields then cover the whole channel.
void gather(Snapshot& snapshot, const Run& run) {
  std::vector<int> counts;
  std::vector<int> offsets;
  for (int rank = 0; rank < run.ranks; ++rank) {
    const kiln::Interval rows = rows_of(rank, run.ranks, run.config.ny);
    counts.push_back(static_cast<int>(rows.end - rows.begin) * run.config.nx);
    offsets.push_back(static_cast<int>(rows.begin) * run.config.nx);
  }
  snapshot.grid = Grid(run.config.nx, run.config.ny);
  std::vector fields{&snapshot.h, &snapshot.u, &snapshot.v};
  for (Cells& tracer : snapshot.tracers) fields.push_back(&tracer);
  for (Cells* field : fields) {
    Cells whole(run.rank == 0 ? snapshot.grid.cells() : 0);
    MPI_Gatherv(field->data(), static_cast<int>(field->size()), MPI_DOUBLE, whole.data(), counts.data(), offsets.data(),
                MPI_DOUBLE, 0, MPI_COMM_WORLD);
    *field = std::move(whole);
  }
}

[[nodiscard]] Snapshot on_one_rank(const kiln::Engine& engine, const kiln::Device& device, const Run& run) {
  Model model(engine, device, run.config);
  for (int step = 0; step < run.steps; ++step) model.step();
  return Snapshot(model.state());
}

[[nodiscard]] bool simulate(Run run) {
  // Different variants of a kernel may fuse different multiplies and adds, which would change the last bits.
  run.config.kernel_options.fma = false;
  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  Slab slab(engine, device, run.config, run.rank, run.ranks);
  for (int step = 0; step < run.steps; ++step) slab.step();
  Snapshot result(slab.state());
  gather(result, run);
  const double difference = run.rank == 0 ? largest_difference(result, on_one_rank(engine, device, run)) : 0;

  const std::array own{engine.stats().compiles, engine.stats().disk_hits};
  std::array<std::uint64_t, 2> all{};
  MPI_Reduce(own.data(), all.data(), own.size(), MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (run.rank == 0) {
    std::cout << run.config.nx << " x " << run.config.ny << " cells, " << run.config.tracers << " tracers, "
              << run.steps << " steps on " << device.name() << "; ranks: " << run.ranks << '\n'
              << "Kernels, among all ranks: " << all[0] << " compiled, " << all[1] << " from the cache\n"
              << "Largest difference from one rank: " << difference << '\n';
  }
  return difference <= tolerance;
}

}  // namespace
}  // namespace ocean

int main(int argc, char** argv) {
  // kiln runs CPU kernels on worker threads, so MPI must allow for threads.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  ocean::Run run;
  MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &run.ranks);
  int status = ocean::usage_status;
  try {
    if (ocean::read_arguments({argv + 1, argv + argc}, run)) {
      status = ocean::simulate(run) ? EXIT_SUCCESS : EXIT_FAILURE;
    } else if (run.rank == 0) {
      std::cerr << "usage: mpiexec -n RANKS mpi_ocean [NX [NY [TRACERS [STEPS]]]]\n"
                   "Each is a whole number up to 16384. NX is at least 3, and NY at least 6 for each rank.\n";
    }
  } catch (const std::exception& error) {
    std::cerr << "mpi_ocean: rank " << run.rank << ": " << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
  return status;
}
