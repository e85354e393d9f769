#include <string>
#include <vector>

#include "tests/bench/each_device.hpp"

namespace kiln::bench::inline_body {
namespace {

constexpr int launches = 2000;
constexpr int repeats = 21;

void compare(Session& session, const Engine& engine, const Device& device, const std::string& label) {
  const Stream& stream = device.stream();
  const Launcher launch(engine);
  const Kernel kernel = engine.kernel("void add(kiln::index i, const auto& sums, int n) { sums[i] += n; }", "add");
  const Buffer<int> sums = device.zeros<int>(1);
  const Buffer<int> kernel_sums = device.zeros<int>(1);
  const int n = 3;
  const auto wait = [&] { stream.synchronize(); };
  const auto by_lambda = [&] { launch(stream, range(1), KILN_LAMBDA((sums, n), (kiln::index i) { sums[i] += n; })); };
  const auto by_kernel = [&] { kernel(stream, range(1), kernel_sums, n); };
  const std::vector<double> times =
      medians(repeats, {train(launches, by_lambda, wait), train(launches, by_kernel, wait)});
  require(sums.download()[0] != 0 && sums.download() == kernel_sums.download(), "both sides give the same sum");
  session.add({label + " launch of a KILN_LAMBDA", times[0], "an ordinary launch", times[1]});
}

void run(Session& session) {
  on_each_device(session, [&](const auto&... where) { compare(session, where...); });
}

const Registration entry({"lambda", "the cost of launching a KILN_LAMBDA in a loop", run});

}  // namespace
}  // namespace kiln::bench::inline_body
