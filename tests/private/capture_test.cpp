#include <set>

#include "tests/bench/bare/cuda.hpp"
#include "tests/private/fixtures.hpp"

namespace kiln::test {
namespace {

TEST_CASE("each node of a graph has its own scratch and partial results") {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  const Device device = engine.device("cuda");
  bench::bare::enter_primary_context();
  const Stream stream = device.new_stream();
  auto* const native = bench::bare::native(stream);
  const Kernel address = address_kernel(engine);
  const Kernel element = engine.kernel("auto element(kiln::index i, auto values) { return values[i]; }", "element");
  const auto addresses = device.zeros<long>(5);
  const auto values = device.zeros<int>(100'000);
  const auto totals = device.zeros<int>(2);
  Launch bound = address.bind(stream, range(1), addresses, scratch<int>(100));

  BARE_CUDA(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
  bound();
  bound.set(1, addresses.subspan(1))();
  address(stream, range(1), addresses.subspan(2), scratch<int>(100));
  element.reduce(stream, range(values.size()), sum<int>.into(totals.subspan(0, 1)), values);
  element.reduce(stream, range(0), sum<int>.into(totals.subspan(1, 1)), values);
  CHECK_CONTAINS(error_of([&] { return element.reduce(stream, range(1), sum<int>, values); }), "being captured");
  CUgraph graph = nullptr;
  CUgraphExec instance = nullptr;
  BARE_CUDA(cuStreamEndCapture, native, &graph);
  BARE_CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
  BARE_CUDA(cuGraphDestroy, graph);
  device.synchronize();

  bound.set(1, addresses.subspan(3))();
  address(stream, range(1), addresses.subspan(4), scratch<int>(100));
  for (const int value : {2, 3}) {
    stream.fill(values, value);
    stream.fill(totals, -1);
    BARE_CUDA(cuGraphLaunch, instance, native);
    CHECK(totals.download() == std::vector{value * 100'000, 0});
  }
  const std::vector<long> seen = addresses.download();
  CHECK(std::set(seen.begin(), seen.end()).size() == 5);
  CHECK(count_of(addresses, 0L) == 0);
  BARE_CUDA(cuGraphExecDestroy, instance);
}

}  // namespace
}  // namespace kiln::test
