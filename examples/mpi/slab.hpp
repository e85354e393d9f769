#pragma once

#include <kiln/kiln.hpp>

#include <mpi.h>

#include <vector>

#include "examples/ocean/model.hpp"

namespace ocean {

/// The rows of the channel that this rank owns.
[[nodiscard]] kiln::Interval rows_of(int rank, int ranks, int ny);

/// One rank's rows of the ocean. It exchanges halos with the ranks to its south and north.
class Slab {
 public:
  /// `whole` describes the whole channel. Each rank needs at least twice as many rows as a halo has.
  Slab(const kiln::Engine& engine, const kiln::Device& device, const Config& whole, int rank, int ranks);

  void step();
  [[nodiscard]] const State& state() const { return state_; }

 private:
  /// An edge that has a rank beyond it, not a wall.
  struct Edge {
    int neighbour;
    int sent_row;
    int received_row;
    kiln::Buffer<double> sent;
    kiln::Buffer<double> received;
  };

  [[nodiscard]] const Grid& grid() const { return *state_.flow.h.now.grid; }
  [[nodiscard]] std::vector<Variable*> variables();
  [[nodiscard]] std::vector<Variable> present();
  [[nodiscard]] kiln::Range edge_rows() const;
  void fill_own_halos();
  void start(const kiln::Kernel& kernel, const Config& whole, kiln::Interval rows);
  void advance(kiln::Interval rows) const;

  kiln::Stream stream_;
  State state_;
  std::vector<Edge> edges_;
  std::vector<bool> walls_;  ///< The edges that are walls: true for north, false for south.
  kiln::Kernel find_transport_;
  kiln::Kernel step_thickness_;
  kiln::Kernel step_velocity_;
  TracerKernel step_tracers_;
  kiln::Kernel wrap_columns_;
  kiln::Kernel move_rows_;
  kiln::Kernel reflect_at_wall_;
};

}  // namespace ocean
