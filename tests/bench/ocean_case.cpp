#include "tests/bench/ocean_case.hpp"

#include <string_view>

namespace kiln::bench {
namespace {

// Results are compared on the device, since they take gigabytes.
constexpr std::string_view source = R"(
  void keep(kiln::index i, kiln::index j, kiln::index t, const auto& tracers, const auto& kept) {
    kept[t](i, j) = tracers[t].next(i, j);
  }

  void count_differences(kiln::index i, kiln::index j, kiln::index t, const auto& tracers, const auto& kept,
                         const auto& count) {
    const bool same = fabs(tracers[t].next(i, j) - kept[t](i, j)) <= 1e-14;
    if (!same || kept[t](i, j) == 0) kiln::atomic_add(&count[0], 1ULL);
  })";

[[nodiscard]] ocean::State state_in_mid_step(const Engine& engine, const Device& device, const ocean::Config& config) {
  const ocean::Model model(engine, device, config);
  model.advance({0, config.ny});
  device.synchronize();
  return model.state();
}

}  // namespace

OceanCase::OceanCase(const Engine& engine, const Device& device, const ocean::Config& config)
    : engine_(engine), device_(device), config_(config), state_(state_in_mid_step(engine, device, config)) {}

std::vector<PlainTracer> OceanCase::plain_tracers() const {
  std::vector<PlainTracer> tracers;
  tracers.reserve(state_.tracers.size());
  for (const ocean::Variable& tracer : state_.tracers) {
    tracers.push_back({tracer.now.data.data(), tracer.next.data.data(), tracer.diffusivity});
  }
  return tracers;
}

std::string OceanCase::describe() const {
  return std::to_string(config_.nx) + " x " + std::to_string(config_.ny) + " cells and " +
         std::to_string(config_.tracers) + " tracers";
}

void OceanCase::set_order(int order) {
  state_.scheme = ocean::upwind(order);
  config_.order = order;
}

Trial OceanCase::trial(int launches, const ocean::Tiling& tiling, bool fold) const {
  ocean::Config config = config_;
  config.fold = fold;
  const ocean::TracerKernel kernel(engine_, config, tiling);
  return train(
      launches, [this, kernel] { kernel(device_.stream(), state_, {0, config_.ny}); },
      [this] { device_.stream().synchronize(); });
}

void OceanCase::require_same_results(const std::vector<Trial>& trials) const {
  const Stream& stream = device_.stream();
  const Range cells = range(config_.nx, config_.ny, config_.tracers);
  const std::vector<ocean::Variable>& tracers = state_.tracers;
  std::vector<ocean::Field> kept;
  while (kept.size() < tracers.size()) kept.emplace_back(device_, state_.flow.h.now.grid);
  const auto differences = device_.zeros<unsigned long long>(1);
  for (const Trial& trial : trials) {
    for (const ocean::Variable& tracer : tracers) stream.fill(tracer.next.data, 0.0);
    stream.synchronize();
    trial();
    if (&trial == &trials.front()) {
      engine_.kernel(source, "keep")(stream, cells, tracers, kept);
    } else {
      engine_.kernel(source, "count_differences")(stream, cells, tracers, kept, differences);
    }
  }
  require(differences.download()[0] == 0,
          "every side gives the same tracers at order " + std::to_string(config_.order));
}

}  // namespace kiln::bench
