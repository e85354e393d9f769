#include "tests/bench/gpu/by_hand.hpp"

namespace kiln::bench {
namespace {

constexpr int repeats = 21;
constexpr double first_use_target = 1.25;

/// Times `first_use` of a tracer kernel that no cache holds, against a bare compile of the hand-written one.
void compare(Session& session, const std::string& name, const Engine& engine, ocean::Config config,
             const std::string& architecture, const auto& first_use) {
  const Trial cold = [&] {
    static int serial = 0;
    config.kernel_options.defines = {{"NEVER_COMPILED", std::to_string(++serial)}};
    const auto compiles = engine.stats().compiles;
    const double time = seconds([&] { first_use(ocean::TracerKernel(engine, config, ocean::gpu_tiling)); });
    require(engine.stats().compiles == compiles + 1, "a first use compiles once");
    return time;
  };
  const Trial by_hand = [&] {
    const std::string source = session.never_compiled(source_by_hand(config, ocean::gpu_tiling));
    return seconds([&] { (void)bare::compile(source, architecture); });
  };
  const std::vector<double> times = medians(repeats, {cold, by_hand});
  session.add({name + ", order " + std::to_string(config.order), times[0], "bare NVRTC compile", times[1],
               at_most(first_use_target)});
}

void first_launch(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  bare::enter_primary_context();
  OceanCase ocean(engine, device, {});
  for (const int order : ocean::orders) {
    ocean.set_order(order);
    const KernelByHand by_hand(ocean, ocean::gpu_tiling);
    ocean.require_same_results({ocean.trial(1, ocean::gpu_tiling), by_hand.trial(1, ocean::gpu_tiling.block)});
    compare(session, "GPU first launch", engine, ocean.config(), device.target(),
            [&](const ocean::TracerKernel& kernel) {
              kernel(device.stream(), ocean.state(), {0, ocean.grid().ny});
              device.stream().synchronize();
            });
  }
}

/// The compiler's share of a first launch, which needs no GPU.
void first_plan(Session& session) {
  const std::string architecture = "sm_90";
  (void)bare::compile("", architecture);  // Skips without NVRTC.
  const Engine engine = session.engine();
  for (const int order : ocean::orders) {
    const ocean::Config config{.order = order};
    const ocean::State state = ocean::allocate_state(engine.device("cpu"), config);
    compare(session, "First plan for " + architecture, engine, config, architecture,
            [&](const ocean::TracerKernel& kernel) { (void)kernel.plan(architecture, state); });
  }
}

const Registration launch_entry({"gpu-first-launch", "the tracer kernel from source to result, cold", first_launch});
const Registration plan_entry({"nvrtc-first-plan", "the same as far as the cubin, with no GPU", first_plan});

}  // namespace
}  // namespace kiln::bench
