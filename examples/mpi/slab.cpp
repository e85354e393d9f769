#include "examples/mpi/slab.hpp"

#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace ocean {
namespace {

using kiln::Interval;

constexpr std::string_view edge_source =
#include "embedded/edges.cu.inc"
    ;

[[nodiscard]] kiln::Kernel ocean_kernel(const kiln::Engine& engine, const Config& config, const char* entry) {
  kiln::KernelOptions options = config.kernel_options;
  options.defines.emplace_back("OCEAN_BATCH=1");
  return engine.kernel(kernel_source(), entry, options);
}

[[nodiscard]] State allocate_rows(const kiln::Device& device, const Config& whole, Interval rows) {
  Config part = whole;
  part.ny = static_cast<int>(rows.end - rows.begin);
  State state = allocate_state(device, part);
  // The physics depends on the whole channel's width.
  Config column = whole;
  column.nx = 1;
  column.tracers = 0;
  state.physics = allocate_state(device, column).physics;
  return state;
}

}  // namespace

Interval rows_of(int rank, int ranks, int ny) {
  return {kiln::index{ny} * rank / ranks, kiln::index{ny} * (rank + 1) / ranks};
}

Slab::Slab(const kiln::Engine& engine, const kiln::Device& device, const Config& whole, int rank, int ranks)
    : stream_(device.stream()),
      state_(allocate_rows(device, whole, rows_of(rank, ranks, whole.ny))),
      find_transport_(ocean_kernel(engine, whole, "find_transport")),
      step_thickness_(ocean_kernel(engine, whole, "step_thickness")),
      step_velocity_(ocean_kernel(engine, whole, "step_velocity")),
      step_tracers_(engine, whole, device.name() == "cpu" ? cpu_tiling : gpu_tiling),
      wrap_columns_(ocean_kernel(engine, whole, "wrap_columns")),
      move_rows_(engine.kernel(edge_source, "move_rows")),
      reflect_at_wall_(engine.kernel(edge_source, "reflect_at_wall")) {
  const int halo = grid().halo;
  const std::size_t values = variables().size() * static_cast<std::size_t>(halo * (grid().nx + 2 * halo));
  if (values > std::numeric_limits<int>::max()) throw std::length_error("a halo is too long for one message");
  for (const bool north : {false, true}) {
    const int neighbour = north ? rank + 1 : rank - 1;
    if (neighbour < 0 || neighbour == ranks) {
      walls_.push_back(north);
    } else {
      // Pinned memory can be reached by kernels, and by any MPI library, even one that isn't CUDA-aware.
      edges_.push_back({neighbour, north ? grid().ny - halo : 0, north ? grid().ny : -halo,
                        device.pinned<double>(values), device.pinned<double>(values)});
    }
  }
  start(ocean_kernel(engine, whole, "start"), whole, rows_of(rank, ranks, whole.ny));
  fill_own_halos();
}

std::vector<Variable*> Slab::variables() {
  std::vector all{&state_.flow.h, &state_.flow.u, &state_.flow.v};
  for (Variable& tracer : state_.tracers) all.push_back(&tracer);
  return all;
}

/// Sets the initial values. They depend on a row's place in the whole channel, so the kernel is given a shifted grid
/// that numbers this rank's rows as the channel does. That grid differs between ranks. kiln::dynamic keeps it out of
/// the compiled code, so that all ranks can use one variant of the kernel.
void Slab::start(const kiln::Kernel& kernel, const Config& whole, Interval rows) {
  const std::shared_ptr<const Grid> own = state_.flow.h.now.grid;
  Grid channel(whole.nx, whole.ny);
  channel.origin -= static_cast<int>(rows.begin) * channel.pitch;
  const auto shifted = std::make_shared<const Grid>(channel);
  for (Variable* variable : variables()) variable->now.grid = shifted;
  kernel(stream_, kiln::range(whole.nx, rows), kiln::dynamic(state_));
  for (Variable* variable : variables()) variable->now.grid = own;
}

std::vector<Variable> Slab::present() {
  std::vector<Variable> copies;
  for (const Variable* variable : variables()) copies.push_back(*variable);
  return copies;
}

kiln::Range Slab::edge_rows() const {
  const int halo = grid().halo;
  return kiln::range(Interval{-halo, grid().nx + halo}, halo, state_.tracers.size() + 3);
}

void Slab::fill_own_halos() {
  const std::vector<Variable> all = present();
  wrap_columns_(stream_, kiln::range(grid().halo, grid().ny, all.size()), all);
  for (const bool north : walls_) reflect_at_wall_(stream_, edge_rows(), all, north);
}

void Slab::step() {
  const int halo = grid().halo;
  const int ny = grid().ny;
  const std::vector<Variable> all = present();
  for (const Edge& edge : edges_) move_rows_(stream_, edge_rows(), all, edge.sent, edge.sent_row, true);
  stream_.synchronize();

  std::vector<MPI_Request> requests;
  requests.reserve(2 * edges_.size());
  for (const Edge& edge : edges_) {
    const int count = static_cast<int>(edge.sent.size());
    MPI_Irecv(edge.received.data(), count, MPI_DOUBLE, edge.neighbour, 0, MPI_COMM_WORLD, &requests.emplace_back());
    MPI_Isend(edge.sent.data(), count, MPI_DOUBLE, edge.neighbour, 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
  // These rows don't depend on another rank's halo, so they are computed while the messages travel.
  advance({halo, ny - halo});
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);

  for (const Edge& edge : edges_) move_rows_(stream_, edge_rows(), all, edge.received, edge.received_row, false);
  advance({0, halo});
  advance({ny - halo, ny});
  for (Variable* variable : variables()) std::swap(variable->now, variable->next);
  fill_own_halos();
}

void Slab::advance(Interval rows) const {
  const int nx = grid().nx;
  find_transport_(stream_, kiln::range(Interval{-1, nx + 1}, Interval{rows.begin - 1, rows.end + 1}), state_);
  step_thickness_(stream_, kiln::range(Interval{-1, nx}, Interval{rows.begin - 1, rows.end}), state_);
  step_velocity_(stream_, kiln::range(nx, rows), state_);
  step_tracers_(stream_, state_, rows);
}

}  // namespace ocean
