#include <cmath>

#include "tests/bench/cub/device_reduce.hpp"
#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {
namespace {

constexpr std::string_view sum_source = R"(
  void start(kiln::index i, auto values) { values[i] = (i * 2654435761 >> 7) % 1024 / 1024.0F; }
  float element(kiln::index i, const auto& values) { return values[i]; })";

void against_cub(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  const Stream& stream = device.stream();
  const Kernel element = engine.kernel(sum_source, "element");
  for (const int power : {20, 24, 28}) {
    const int count = 1 << power;
    const auto values = device.zeros<float>(static_cast<std::size_t>(count));
    engine.kernel(sum_source, "start")(stream, range(count), values);
    const auto ours = device.zeros<float>(1);
    const auto theirs = device.zeros<float>(1);
    const auto temporary =
        device.zeros<char>(cub_sum(nullptr, 0, values.data(), theirs.data(), count, stream.native()));

    const auto wait = [&] { stream.synchronize(); };
    const auto with_kiln = [&] { element.reduce(stream, range(count), sum<float>.into(ours), values); };
    const auto with_cub = [&] {
      cub_sum(temporary.data(), temporary.size(), values.data(), theirs.data(), count, stream.native());
    };
    const std::vector<double> times = medians(9, {train(30, with_kiln, wait), train(30, with_cub, wait)});
    require(std::abs(ours.download()[0] / theirs.download()[0] - 1) < 1e-5F, "the sums agree to rounding");
    session.add({"GPU sum of 2^" + std::to_string(power) + " floats", times[0], "CUB DeviceReduce", times[1],
                 power == 28 ? at_most(1.05) : Target{}});
  }
}

const Registration sum_entry({"gpu-sum", "Kernel::reduce against CUB", against_cub});

}  // namespace
}  // namespace kiln::bench
