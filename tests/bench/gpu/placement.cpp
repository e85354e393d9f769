#include <algorithm>
#include <numeric>

#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {
namespace {

constexpr std::string_view lookup_source = R"(
  void look_up(kiln::index i, const auto& out, const auto& table) {
    unsigned at = PER_THREAD ? static_cast<unsigned>(i) * 2654435761U : 0;
    float sum = 0;
    for (int n = 0; n < 64; ++n) {
      at = at * 1664525U + 1013904223U;
      sum += table[at >> 20];
    }
    out[i] = sum;
  })";

void table_placement(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  std::vector<float> table(4096);
  std::iota(table.begin(), table.end(), 0.0F);
  const Range threads = range(1U << 22U);

  for (const bool per_thread : {true, false}) {
    const Kernel kernel =
        engine.kernel(lookup_source, "look_up", {.defines = {{"PER_THREAD", per_thread ? "1" : "0"}}});
    std::vector<Buffer<float>> outputs;
    std::vector<Trial> trials;
    const auto add = [&](const auto& closure) {
      const Buffer<float> out = outputs.emplace_back(device.zeros<float>(static_cast<std::size_t>(threads.size())));
      trials.push_back(train(
          per_thread ? 4 : 50, [=] { kernel(device.stream(), threads, out, closure); },
          [=] { device.stream().synchronize(); }));
    };
    add(table);
    constexpr std::array spaces{Space::param, Space::constant, Space::global};
    for (const Space space : spaces) add(place(space, table));
    const std::vector<double> times = medians(7, trials);
    for (const Buffer<float>& out : outputs)
      require(out.download() == outputs[0].download(), "every placement gives the same sums");

    const std::string name = per_thread ? "16 KB table indexed per thread" : "16 KB table read alike";
    const double best = *std::min_element(times.begin() + 1, times.end());
    session.add({name + ", no hint", times[0], "best placement", best, per_thread ? at_most(1.1) : Target{}});
    for (std::size_t i = 0; i < spaces.size(); ++i) {
      session.add({name + ", forced to " + std::string(to_string(spaces[i])), times[i + 1], "best placement", best});
    }
  }
}

const Registration placement_entry({"gpu-placement", "a table's automatic placement against each forced one",
                                    table_placement});

}  // namespace
}  // namespace kiln::bench
