// Launches whose blocks all run at once.

#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view reversing = R"(
  #include <cooperative_groups.h>
  __global__ void reverse(int* scratch, int* out) {
    const auto grid = cooperative_groups::this_grid();
    const int i = grid.thread_rank();
    scratch[i] = i;
    grid.sync();
    out[i] = scratch[grid.size() - 1 - i];
  }
  __global__ void rank_only(int*, int* out) {
    if (cooperative_groups::this_grid().thread_rank() == 0) *out = gridDim.x;
  })";

TEST_CASE("a kernel with a grid-wide barrier is launched cooperatively, also when bound and from the cache") {
  if (!has_gpu()) return;
  constexpr int count = 16 * 64;
  const TempDir cache;
  for (const std::size_t compiles : {1U, 0U}) {
    const Engine engine({.cache_dir = cache.path()});
    const Device device = engine.device("cuda");
    const Kernel kernel = engine.kernel(reversing, "reverse");
    const Buffer<int> scratch = device.zeros<int>(count);
    const Buffer<int> out = device.zeros<int>(count);
    kernel(device.stream(), grid(16, 64), scratch, out);
    CHECK(out.download().front() == count - 1);
    kernel.bind(device.stream(), grid(8, 64), scratch, out)();
    CHECK(out.download().front() == count / 2 - 1);
    CHECK(engine.stats().compiles == compiles);
  }
}

TEST_CASE("a cooperative grid that the GPU can't hold is refused, and the context lives") {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  const Device device = engine.device("cuda");
  const Buffer<int> out = device.zeros<int>(1);
  const Range vast = grid(1'000'000, 64);
  CHECK_CONTAINS(error_of([&] { engine.kernel(reversing, "reverse")(device.stream(), vast, out, out); }),
                 "it has a grid-wide barrier, so all 1,000,000 blocks must run at once");
  const Kernel no_barrier = engine.kernel(reversing, "rank_only");
  CHECK_CONTAINS(error_of([&] { no_barrier(device.stream(), vast.cooperative(), out, out); }),
                 "the launch is cooperative");
  CHECK(out.download().front() == 0);
  no_barrier(device.stream(), vast, out, out);
  CHECK(out.download().front() == 1'000'000);
}

TEST_CASE("a bound launch counts the blocks that run at once, and a cooperative grid may have just that many") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel =
        engine.kernel("__global__ void k(int* out) { if (blockIdx.x + threadIdx.x == 0) *out = gridDim.x; }", "k");
    const Buffer<int> out = device.zeros<int>(1);
    const auto count_of = [&](const Range& over) {
      return kernel.bind(device.stream(), over, out).concurrent_blocks();
    };
    const std::size_t blocks = count_of(grid(1, 256));
    kernel(device.stream(), grid(blocks, 256).cooperative(), out);
    CHECK(out.download().front() == static_cast<int>(blocks));
    CHECK_CONTAINS(error_of([&] { return count_of(grid(0, 256)); }), "only a grid with blocks");
    if (device.name() == "cpu") return;
    CHECK_CONTAINS(error_of([&] { kernel(device.stream(), grid(blocks + 1, 256).cooperative(), out); }),
                   "must run at once");
    CHECK(count_of(grid(1, 256).shared_memory(40'000)) < blocks);
  });
}

TEST_CASE("a cooperative launch runs on each back end") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Buffer<int> out = device.zeros<int>(3);
    engine.kernel("__global__ void k(int* out) { out[blockIdx.x] = blockIdx.x; }", "k")(device.stream(),
                                                                                        grid(3, 1).cooperative(), out);
    CHECK(out.download() == std::vector{0, 1, 2});
  });
}

}  // namespace
}  // namespace kiln::test
