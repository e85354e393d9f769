#include <algorithm>
#include <array>
#include <cstddef>
#include <iostream>

#include "tests/bench/gpu/by_hand.hpp"

namespace kiln::bench {
namespace {

/// The tracers take 6.8 GB, far more than the tens of megabytes of L2 cache.
constexpr int side = 2048;
constexpr int launches = 3;
constexpr std::array<Dim3, 9> blocks{
    {{32, 4}, {32, 8}, {32, 16}, {64, 2}, {64, 4}, {64, 8}, {128, 2}, {128, 4}, {256, 1}}};

[[nodiscard]] std::string describe(Dim3 block) { return std::to_string(block.x) + "x" + std::to_string(block.y); }

[[nodiscard]] OceanCase make_ocean(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  bare::enter_primary_context();
  return {engine, device, {.nx = side, .ny = side}};
}

/// The bytes that a launch moves: it reads and writes each tracer once, and reads the four fields of the flow once.
[[nodiscard]] double bytes_that_must_move(const OceanCase& ocean) {
  return static_cast<double>(ocean.grid().cells() * sizeof(double)) * (2 * ocean.config().tracers + 4);
}

[[nodiscard]] ocean::Tiling with_block(ocean::Tiling tiling, Dim3 block) {
  tiling.block = block;
  return tiling;
}

/// The median time of one launch with each block shape.
[[nodiscard]] std::vector<double> time_blocks(const auto& trial_for) {
  std::vector<Trial> trials;
  trials.reserve(blocks.size());
  for (const Dim3 block : blocks) trials.push_back(trial_for(block));
  return medians(3, trials);
}

[[nodiscard]] Dim3 best_block(const auto& trial_for) {
  const std::vector<double> times = time_blocks(trial_for);
  return blocks[static_cast<std::size_t>(std::ranges::min_element(times) - times.begin())];
}

/// Bytes read and written a second by the driver's copy between two buffers on the card.
[[nodiscard]] double copy_bandwidth(const Device& device) {
  constexpr std::size_t bytes = std::size_t{1} << 31U;
  const auto from = device.zeros<char>(bytes);
  const auto to = device.zeros<char>(bytes);
  CUstream stream = bare::native(device.stream());
  const Trial copy = train(
      launches,
      [&] { BARE_CUDA(cuMemcpyDtoDAsync, bare::address(to.data()), bare::address(from.data()), bytes, stream); },
      [&] { BARE_CUDA(cuStreamSynchronize, stream); });
  return 2.0 * bytes / medians(7, {copy})[0];
}

void run(Session& session) {
  OceanCase ocean = make_ocean(session);
  session.note("GPU tracers: " + ocean.describe() + "; the baselines get their best block shape");
  // Unfolded code needs more registers, so it gets the better of two launch bounds.
  ocean::Tiling roomy = ocean::gpu_tiling;
  roomy.resident_threads = 512;
  for (const int order : ocean::orders) {
    ocean.set_order(order);
    const KernelByHand by_hand(ocean, ocean::gpu_tiling);
    const Dim3 hand_block = best_block([&](Dim3 block) { return by_hand.trial(1, block); });
    const Dim3 unfolded_block = best_block([&](Dim3 block) { return ocean.trial(1, with_block(roomy, block), false); });
    const std::vector<Trial> trials{ocean.trial(launches, ocean::gpu_tiling), by_hand.trial(launches, hand_block),
                                    ocean.trial(launches, with_block(roomy, unfolded_block), false),
                                    ocean.trial(launches, with_block(ocean::gpu_tiling, unfolded_block), false)};
    ocean.require_same_results(trials);
    const std::vector<double> times = medians(9, trials);

    const std::string name = "GPU tracers, order " + std::to_string(order);
    session.add({name + ", folded", times[0], "by hand, " + describe(hand_block), times[1], at_most(1.05)});
    session.add(
        {name + ", nothing folded, " + describe(unfolded_block), std::min(times[2], times[3]), "folded", times[0]});
    if (order != ocean::orders.front()) continue;
    session.add({name + ", bytes that must move", bytes_that_must_move(ocean) / times[0], "device-to-device copy",
                 copy_bandwidth(ocean.device()), at_least(0.7), Unit::bytes_per_second});
  }
}

void sweep(Session& session) {
  constexpr std::array<ocean::Tiling, 8> tilings{
      {{1, 0, 0}, {2, 0, 1024}, {4, 0, 0}, {4, 0, 768}, {4, 0, 512}, {10, 0, 512}, {4, 20, 768}, {10, 10, 512}}};
  OceanCase ocean = make_ocean(session);
  std::vector<std::vector<std::string>> lines{{"order", "batch", "group", "resident", "kernel", "registers"}};
  for (const Dim3 block : blocks) lines[0].push_back(describe(block));
  const auto add_line = [&](const ocean::Tiling& tiling, const char* kernel, std::size_t registers,
                            const auto& trial_for) {
    lines.push_back({std::to_string(ocean.config().order), std::to_string(tiling.batch),
                     tiling.group == 0 ? "all" : std::to_string(tiling.group), std::to_string(tiling.resident_threads),
                     kernel, std::to_string(registers)});
    for (const double time : time_blocks(trial_for)) {
      lines.back().push_back(std::to_string(static_cast<int>(bytes_that_must_move(ocean) / time / 1e9)));
    }
  };
  for (const int order : {ocean::orders.front(), ocean::orders.back()}) {
    ocean.set_order(order);
    for (const ocean::Tiling& tiling : tilings) {
      const Plan plan =
          ocean::TracerKernel(session.engine(), ocean.config(), tiling).plan(ocean.device().target(), ocean.state());
      add_line(tiling, "folded", plan.registers, [&](Dim3 block) { return ocean.trial(1, with_block(tiling, block)); });
      const KernelByHand by_hand(ocean, tiling);
      add_line(tiling, "by hand", by_hand.registers(), [&](Dim3 block) { return by_hand.trial(1, block); });
    }
  }
  std::cout << "GB/s that must move, by block shape, for " << ocean.describe() << ". The card copies "
            << format(copy_bandwidth(ocean.device()), Unit::bytes_per_second) << ".\n\n";
  print_table(std::cout, lines);
}

const Registration entry({"gpu-tracers", "the ocean's tracer kernel against plain CUDA and the card's bandwidth", run,
                          sweep});

}  // namespace
}  // namespace kiln::bench
