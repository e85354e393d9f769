// Integrates dq/dt = the sum of a file's source terms on the unit square, with all the terms fused into one kernel.
//
//   examples/run expression [FILE]
#include <kiln/kiln.hpp>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include "examples/expression/parser.hpp"

namespace {

constexpr std::size_t cells = 64;
constexpr int steps = 50;
constexpr double dt = 1.0 / steps;

constexpr std::string_view source = R"(
  void step(kiln::index i, kiln::index j, const auto& sources, kiln::Span<double> q, int cells, double t, double dt) {
    double& here = q[j * cells + i];
    const double at[] = {(i + 0.5) / cells, (j + 0.5) / cells, t, here};
    here += dt * sources(at);
  })";

[[nodiscard]] std::string read(const std::string& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in || std::filesystem::is_directory(file)) throw std::runtime_error(file + ": can't be read");
  return {std::istreambuf_iterator<char>(in), {}};
}

[[nodiscard]] double integrate_on_host(const expression::Node& sources, double x, double y) {
  double q = 0;
  for (int n = 0; n < steps; ++n) q += dt * sources.evaluate({x, y, n * dt, q});
  return q;
}

void run(const std::string& file) {
  const expression::Sum sources = expression::parse(read(file), file);

  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  const kiln::Kernel step = engine.kernel(source, "step", expression::fusing_options());
  const kiln::Buffer<double> q = device.zeros<double>(cells * cells);
  // The tree never changes, so it is frozen. Launches then don't have to read it.
  const kiln::Frozen fused(sources.record());
  for (int n = 0; n < steps; ++n)
    step(device.stream(), kiln::range(cells, cells), fused, q, kiln::fold(cells), n * dt, dt);

  const std::vector<double> result = q.download();
  double total = 0;
  for (std::size_t cell = 0; cell < result.size(); ++cell) {
    const std::size_t row = cell / cells;
    const double x = (static_cast<double>(cell % cells) + 0.5) / cells;
    const double y = (static_cast<double>(row) + 0.5) / cells;
    const double expected = integrate_on_host(sources, x, y);
    const auto failure = [&](std::string what) {
      return std::runtime_error(
          what.append(" at x = ").append(std::to_string(x)).append(", y = ").append(std::to_string(y)));
    };
    if (!std::isfinite(expected)) throw failure(file + ": the source terms give no finite q");
    const bool agrees = std::abs(result[cell] - expected) <= 1e-10 * (1 + std::abs(expected));
    if (!agrees) throw failure("the kernel and the host disagree");
    total += result[cell];
  }
  std::printf("%zu source terms in one kernel on %s\n", sources.terms.size(), device.name().c_str());
  std::printf("mean q at t = 1: %.8f, as on the host\n", total / (cells * cells));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) throw std::runtime_error("usage: expression [FILE]");
  run(argc == 2 ? argv[1] : EXPRESSION_DEFAULT_FILE);
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
