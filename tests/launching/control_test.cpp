#include <algorithm>

#include "tests/bench/bare/cuda.hpp"
#include "tests/launching/fixtures.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a range's block and launch bounds reach the GPU") {
  on_gpu([](const Engine& engine, const Device& device) {
    const Kernel shape = engine.kernel(
        "void shape(kiln::index, kiln::index, auto out) { out[0] = blockDim.x; out[1] = blockDim.y; }", "shape");
    const auto out = device.zeros<int>(2);
    const auto block_of = [&](const Range& range) { return shape(device.stream(), range, out), out.download(); };
    CHECK(block_of(range(100, 100).block({24, 5})) == std::vector{24, 5});
    const std::vector<int> bounded = block_of(range(1000, 1000).launch_bounds(64));
    CHECK(bounded[0] * bounded[1] == 64);
    CHECK(engine.stats().compiles == 2);
    CHECK_CONTAINS(error_of([&] { return block_of(range(9, 9).launch_bounds(64).block(128)); }),
                   "launch bounds allow 64");
  });
}

TEST_CASE("dynamic shared memory goes past 48 KB, and is refused past the card's limit") {
  on_gpu([](const Engine& engine, const Device& device) {
    const Kernel reverse = engine.kernel(R"(
      __global__ void reverse(int* out, int n) {
        extern __shared__ int tile[];
        for (int k = threadIdx.x; k < n; k += blockDim.x) tile[k] = k;
        __syncthreads();
        out[threadIdx.x] = tile[n - 1 - threadIdx.x];
      })",
                                         "reverse");
    const auto out = device.zeros<int>(64);
    const auto launch = [&](std::size_t bytes) {
      reverse(device.stream(), grid(1, 64).shared_memory(bytes), out, static_cast<int>(bytes / 4));
    };
    for (const std::size_t bytes : {1024U, 64U * 1024, 2048U}) {
      launch(bytes);
      CHECK(out.download()[3] == static_cast<int>(bytes / 4 - 4));
    }
    CHECK_CONTAINS(error_of([&] { launch(1'000'000); }), "1,000,000 bytes of dynamic shared memory");
    launch(512);
    CHECK(out.download()[0] == 127);
  });
}

TEST_CASE("a desired occupancy caps the blocks that share a multiprocessor") {
  on_gpu([](const Engine& engine, const Device& device) {
    const Kernel crowd = engine.kernel(R"(
      __global__ void crowd(int* present, int* most) {
        unsigned sm;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
        if (threadIdx.x == 0) {
          kiln::atomic_max(most, kiln::atomic_add(present + sm, 1) + 1);
          for (int n = 0; n < 10; ++n) __nanosleep(20000);
          kiln::atomic_add(present + sm, -1);
        }
        __syncthreads();
      })",
                                       "crowd");
    int capacity = 0;
    BARE_CUDA(cuDeviceGetAttribute, &capacity, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 0);
    const auto most_blocks = [&](const Range& range) {
      const auto most = device.zeros<int>(1);
      crowd(device.stream(), range, device.zeros<int>(1024), most);
      return most.download()[0];
    };
    const Range blocks = grid(8192, 128);
    CHECK(most_blocks(blocks.occupancy(0.25)) == capacity / 128 / 4);
    CHECK(most_blocks(blocks.occupancy(0.5)) == capacity / 128 / 2);
    CHECK(most_blocks(blocks.occupancy(0.01)) == 1);
    CHECK(most_blocks(blocks) == capacity / 128);
  });
}

TEST_CASE("launch controls that make no sense are refused") {
  CHECK_CONTAINS(error_of([] { return range(9).block(2048); }), "1 to 1024 threads");
  CHECK_CONTAINS(error_of([] { return range(9).block({8, 8}); }), "more dimensions");
  CHECK_CONTAINS(error_of([] { return range(9).occupancy(1.5); }), "up to 1");
  CHECK_CONTAINS(error_of([] { return range(9).launch_bounds(0); }), "launch bounds");
  CHECK_CONTAINS(error_of([] { return grid({1, 70'000}, 32); }), "past the limit");
}

}  // namespace
}  // namespace kiln::test
