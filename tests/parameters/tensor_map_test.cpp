#include <array>
#include <numeric>

#include "tests/bench/bare/cuda.hpp"
#include "tests/parameters/fixture.hpp"

namespace kiln::test {
namespace {

constexpr unsigned tile_width = 16;
constexpr unsigned tile_height = 8;

/// The source has its own CUtensorMap, aligned as the host's is, so that it needs no header.
[[nodiscard]] Kernel tile_copy(const Engine& engine) {
  return engine.kernel(R"(
    struct alignas(MAP_ALIGNMENT) CUtensorMap { unsigned long long opaque[16]; };

    __global__ void copy_tile(float* out, int x, const __grid_constant__ CUtensorMap map, int y) {
      __shared__ __align__(128) float tile[8 * 16];
      __shared__ unsigned long long arrived;
      const unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
      if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(barrier) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
      }
      __syncthreads();
      if (threadIdx.x == 0) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     :: "r"(barrier), "r"(unsigned(sizeof tile)) : "memory");
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3}], [%4];" :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(barrier) : "memory");
      }
      unsigned done = 0;
      for (int tries = 0; done == 0 && tries < 1000; ++tries) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(barrier) : "memory");
        if (done == 0) __nanosleep(100000);
      }
      out[threadIdx.x] = done != 0 ? tile[threadIdx.x] : -1;
    })",
                       "copy_tile", {.defines = {{"MAP_ALIGNMENT", std::to_string(alignof(CUtensorMap))}}});
}

TEST_CASE("a tensor map stays in parameter space, aligned, and isn't copied") {
  if (!has_nvrtc()) return;
  const Plan plan = tile_copy(Engine({.disk_cache = false}))
                        .plan("sm_90", grid(1, tile_width * tile_height), Buffer<float>(), 0, raw(CUtensorMap{}), 0);
  CHECK(plan.local_bytes == 0);
  CHECK(plan.constant_bytes + plan.global_bytes == 0);
  CHECK(plan.param_bytes % alignof(CUtensorMap) == 0);
}

TEST_CASE("a tensor copy through a CUtensorMap") {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  const Device device = engine.device("cuda");
  bench::bare::enter_primary_context();
  CUdevice gpu = 0;
  int major = 0;
  BARE_CUDA(cuCtxGetDevice, &gpu);
  BARE_CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu);
  if (major < 9) return (void)std::puts("skipped, the tensor copy: it needs sm_90 or later");

  constexpr unsigned side = 64;
  std::vector<float> numbers(std::size_t{side} * side);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const Buffer<float> matrix = device.upload(numbers);
  const std::array<cuuint64_t, 2> extents{side, side};
  const std::array<cuuint64_t, 1> row_bytes{side * sizeof(float)};
  const std::array<cuuint32_t, 2> box{tile_width, tile_height};
  const std::array<cuuint32_t, 2> steps{1, 1};
  CUtensorMap map{};
  BARE_CUDA(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, matrix.data(), extents.data(),
            row_bytes.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

  const Kernel kernel = tile_copy(engine);
  const auto out = device.zeros<float>(std::size_t{tile_width} * tile_height);
  for (const unsigned corner : {16U, 32U}) {
    kernel(device.stream(), grid(1, tile_width * tile_height), out, corner, raw(map), corner + 1);
    std::vector<float> expected(out.size());
    for (unsigned i = 0; i < expected.size(); ++i)
      expected[i] = numbers[(corner + 1 + i / tile_width) * side + corner + i % tile_width];
    CHECK(out.download() == expected);
  }
}

}  // namespace
}  // namespace kiln::test
