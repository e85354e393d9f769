#include "tests/bench/bare/cuda.hpp"
#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a graph uses the program's variables, and each replay sees the constants of its time") {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  const Device device = engine.device("cuda");
  bench::bare::enter_primary_context();
  const Stream stream = device.new_stream();
  auto* const native = bench::bare::native(stream);
  const Program program = engine.program(R"(
    __constant__ int step = 1;
    __device__ int total;
    void add(const auto& table) { total += step * table.back(); })");

  BARE_CUDA(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
  program.kernel("add")(stream, one_thread, Ints{1});
  program.kernel("add")(stream, one_thread, Ints(2000, 10));
  CHECK_CONTAINS(error_of([&] { program.set(stream, "step", 2); }), "a graph is being captured");
  CUgraph graph = nullptr;
  BARE_CUDA(cuStreamEndCapture, native, &graph);
  CUgraphExec instance = nullptr;
  BARE_CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
  BARE_CUDA(cuGraphLaunch, instance, native);
  program.set(stream, "step", 100);
  BARE_CUDA(cuGraphLaunch, instance, native);
  CHECK(program.get<int>(stream, "total") == Ints{1111});
  BARE_CUDA(cuGraphExecDestroy, instance);
  BARE_CUDA(cuGraphDestroy, graph);
}

}  // namespace
}  // namespace kiln::test
