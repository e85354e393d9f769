#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {
namespace {

constexpr std::string_view source = R"(
  void axpy(kiln::index i, const auto& y, const auto& x, double a) { y[i] += a * x[i]; })";
constexpr int size = 1000;

void first_launch(Session& session) {
  (void)session.device(session.engine(), "cpu");
  std::string text;
  // A new engine has nothing in memory, so it compiles or it reads the disk.
  const auto launch_in_new_engine = [&](std::uint64_t compiles) {
    const Engine engine = session.engine();
    const Device device = engine.device("cpu");
    const auto x = device.upload(std::vector<double>(size, 3));
    const auto y = device.zeros<double>(size);
    const double time = seconds([&] {
      engine.kernel(text, "axpy")(device.stream(), range(size), y, x, 2.0);
      device.stream().synchronize();
    });
    require(engine.stats().compiles == compiles && engine.stats().disk_hits == 1 - compiles,
            "the first engine compiles and the second reads the cache");
    require(y.download() == std::vector<double>(size, 6), "the kernel ran");
    return time;
  };
  const Trial cold = [&] {
    text = session.never_compiled(source);
    return launch_in_new_engine(1);
  };
  const std::vector<double> times = medians(15, {cold, [&] { return launch_in_new_engine(0); }});
  session.add({"CPU small kernel, cold", times[0], "budget", 80e-3, at_most(1)});
  session.add({"CPU small kernel, from the disk cache", times[1], "budget", 5e-3, at_most(1)});
}

void launch(Session& session) {
  constexpr int launches = 20'000;
  constexpr int repeats = 15;
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cpu");
  const Kernel axpy = engine.kernel(source, "axpy");
  const auto x = device.upload(std::vector<double>{1});
  const auto y = device.zeros<double>(1);
  const Trial trial =
      train(launches, [&] { axpy(device.stream(), range(1), y, x, 1.0); }, [&] { device.stream().synchronize(); });
  const double time = medians(repeats, {trial})[0];
  require(y.download()[0] == launches * (repeats + 1), "every launch ran");
  session.add({"CPU launch of one iteration", time, "budget", 2e-6, at_most(1)});
}

const Registration first_entry({"cpu-first-launch", "a small kernel, cold and from the disk cache", first_launch});
const Registration launch_entry({"cpu-launch", "a launch of one iteration", launch});

}  // namespace
}  // namespace kiln::bench
