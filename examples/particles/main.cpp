// Pushes charged particles through a tabulated field, and deposits their charge on a grid.
//
//   examples/run particles
#include <kiln/kiln.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "examples/particles/particle.hpp"

namespace particles {

/// The electric field at the grid's points.
struct Field {
  std::vector<double> table;

  KILN_METHODS([[nodiscard]] double at(double x) const {
    const particles::Neighbours near(x, static_cast<int>(table.size()));
    return (1 - near.share) * table.data()[near.left] + near.share * table.data()[near.right];
  })
};

}  // namespace particles

KILN_SHARED(particles::Particle, "particle.hpp", x, velocity, charge, mass);
KILN_ADAPT(particles::Field, table);

namespace particles {
namespace {

constexpr int cells = 512;
constexpr int count = 50'000;
constexpr int steps = 40;
constexpr double dt = 0.25;

struct State {
  std::vector<Particle> particles;
  std::vector<double> density;
};

[[nodiscard]] Field make_field() {
  Field field;
  for (int i = 0; i < cells; ++i) field.table.push_back(0.5 * std::sin(2 * std::numbers::pi * 3 * i / cells));
  return field;
}

/// Makes one slow, heavy ion for every two electrons. The two electrons move in opposite directions.
[[nodiscard]] std::vector<Particle> make_particles() {
  std::vector<Particle> all;
  for (int i = 0; i < count; ++i) {
    const double x = (i + 0.5) * cells / count;
    all.push_back(i % 3 == 0 ? Particle{x, 0.1, 1, 1836} : Particle{x, i % 3 == 1 ? 2.0 : -2.0, -1, 1});
  }
  return all;
}

[[nodiscard]] State run_kernels(const Field& field) {
  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  const kiln::Launcher launch(engine, {.include_dirs = {PARTICLES_INCLUDE_DIR}});
  const kiln::Buffer<Particle> all = device.upload(make_particles());
  const kiln::Buffer<double> density = device.zeros<double>(cells);
  const auto size = kiln::fold(cells);

  for (int step = 0; step < steps; ++step) {
    launch(device.stream(), kiln::range(count),
           KILN_LAMBDA((all, field, dt, size), (kiln::index i) { all[i].push(field.at(all[i].x), dt, size); }));
  }
  launch(device.stream(), kiln::range(count), KILN_LAMBDA((all, density, size), (kiln::index i) {
           const particles::Neighbours near(all[i].x, size);
           kiln::atomic_add(&density[near.left], all[i].charge * (1 - near.share));
           kiln::atomic_add(&density[near.right], all[i].charge * near.share);
         }));
  std::printf("%d particles, %d steps, on %s\n", count, steps, device.name().c_str());
  return {all.download(), density.download()};
}

[[nodiscard]] State run_on_host(const Field& field) {
  State state{make_particles(), std::vector<double>(cells)};
  for (Particle& particle : state.particles) {
    for (int step = 0; step < steps; ++step) particle.push(field.at(particle.x), dt, cells);
    const Neighbours near(particle.x, cells);
    state.density[static_cast<std::size_t>(near.left)] += particle.charge * (1 - near.share);
    state.density[static_cast<std::size_t>(near.right)] += particle.charge * near.share;
  }
  return state;
}

void require(bool holds, const char* what) {
  std::printf("%s: %s\n", what, holds ? "yes" : "NO");
  if (!holds) throw std::runtime_error("a check failed");
}

void run() {
  const Field field = make_field();
  const State found = run_kernels(field);
  const State expected = run_on_host(field);

  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-8; };
  const auto same = [&](const Particle& a, const Particle& b) {
    return close(std::remainder(a.x - b.x, cells), 0) && close(a.velocity, b.velocity);
  };
  double charge = 0;
  for (const Particle& particle : expected.particles) charge += particle.charge;
  require(close(std::reduce(found.density.begin(), found.density.end()), charge), "the grid holds all the charge");
  require(std::ranges::equal(found.particles, expected.particles, same), "the particles agree with the host's");
  require(std::ranges::equal(found.density, expected.density, close), "the density agrees with the host's");
}

}  // namespace
}  // namespace particles

int main(int argc, char** /*argv*/) try {
  if (argc > 1) throw std::runtime_error("usage: particles");
  particles::run();
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
