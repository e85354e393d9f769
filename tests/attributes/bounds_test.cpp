// What a kernel's source says of its registers, its block and its architecture.

#include <algorithm>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

/// Holds 40 doubles at once, so it takes over 80 registers unless it is limited.
constexpr std::string_view hungry = R"(
  template <class T> __device__ __forceinline__ void mix(T* data, int rounds) {
    T held[40];
    _Pragma("unroll") for (int k = 0; k < 40; ++k) held[k] = data[threadIdx.x + 1024 * k];
    for (int r = 0; r < rounds; ++r) {
      _Pragma("unroll") for (int k = 0; k < 40; ++k) held[k] += held[(k + 7) % 40] * held[(k + 13) % 40];
    }
    _Pragma("unroll") for (int k = 0; k < 40; ++k) data[threadIdx.x + 1024 * k] = held[k];
  }
)";

[[nodiscard]] Plan plan_of(std::string_view kernels, std::string_view entry, const Range& range = grid(1, 64),
                           const KernelOptions& options = {}) {
  return Engine({.disk_cache = false})
      .kernel(std::string(hungry) + std::string(kernels), entry, options)
      .plan("sm_90", range, Buffer<double>(), 3);
}

TEST_CASE("the entry's own launch bounds hold, however they are spelled") {
  if (!has_nvrtc()) return;
  constexpr std::string_view kernels = R"(
    #define BOUNDED(blocks) __global__ __launch_bounds__(threads, blocks)
    constexpr int threads = 1024;
    __global__ void unbounded(double* data, int rounds) { mix(data, rounds); }
    extern "C" BOUNDED(2) void by_macro(double* data, int rounds) { mix(data, rounds); }
    template <int Blocks> BOUNDED(Blocks) void given(double* data, int rounds) { mix(data, rounds); }
    template __global__ void given<1>(double*, int);
    template __global__ void given<2>(double*, int);
    template <class T> BOUNDED(sizeof(T) / 4) void deduced(T* data, int rounds) { mix(data, rounds); }
    namespace inner {
    BOUNDED(2) void overloaded(float* data, int rounds) { mix(data, rounds); }
    BOUNDED(1) void overloaded(double* data, int rounds) { mix(data, rounds); }
    })";
  const auto registers = [&](std::string_view entry) {
    return Engine({.disk_cache = false})
        .kernel(std::string(hungry) + std::string(kernels), entry)
        .plan("sm_90", grid(1, 64), static_cast<double*>(nullptr), 3)
        .registers;
  };
  CHECK(registers("unbounded") > 64);
  CHECK(registers("by_macro") == 32);
  CHECK(registers("given<1>") == 64);
  CHECK(registers("given<2>") == 32);
  CHECK(registers("deduced") == 32);
  CHECK(registers("inner::overloaded") == 64);
}

TEST_CASE("bounds on the range win over the source's, and a header may hold the kernel") {
  if (!has_nvrtc()) return;
  const KernelOptions options{
      .files = {{"k.cuh", "__global__ void __launch_bounds__(1024, 2) k(double* data, int n) { mix(data, n); }"}}};
  CHECK(plan_of("#include \"k.cuh\"\n", "k", grid(1, 64), options).registers == 32);
  CHECK(plan_of("#include \"k.cuh\"\n", "k", grid(1, 64).launch_bounds(1024, 1), options).registers == 64);
}

TEST_CASE("__maxnreg__ holds, unless the range has bounds") {
  if (!has_nvrtc()) return;
  constexpr std::string_view kernel = "__global__ void __maxnreg__(40) k(double* data, int n) { mix(data, n); }";
  CHECK(plan_of(kernel, "k").registers == 40);
  CHECK(plan_of(kernel, "k", grid(1, 64).launch_bounds(1024, 1)).registers == 64);
}

TEST_CASE("attributes on what can't be a real kernel draw a warning") {
  if (!has_nvrtc()) return;
  const Plan plan = plan_of("__global__ int __launch_bounds__(64) k(double* data, int n) { return *data = n; }", "k");
  CHECK_CONTAINS(plan.compiler_output, "__launch_bounds__, __maxnreg__ and __cluster_dims__ have no effect");
}

TEST_CASE("a block keeps to the source's bounds") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(R"(
      __global__ void __launch_bounds__(64) by_thread(int* out) { out[threadIdx.x] = blockDim.x; })",
                                        "by_thread");
    const Buffer<int> out = device.zeros<int>(128);
    kernel(device.stream(), grid(1, 64), out);
    CHECK(out.download()[63] == 64);
    if (device.name() != "cpu")
      CHECK_CONTAINS(error_of([&] { kernel(device.stream(), grid(1, 128), out); }), "launch bounds allow 64");
    kernel(device.stream(), grid(1, 128).launch_bounds(128), out);
    CHECK(out.download()[127] == 128);
  });
}

TEST_CASE("a source that needs sm_90a gets it, under the name sm_90") {
  if (!has_nvrtc()) return;
  constexpr std::string_view by_instruction =
      R"(__global__ void k(int* out) { asm volatile("wgmma.fence.sync.aligned;"); out[threadIdx.x] = 7; })";
  constexpr std::string_view by_macro = R"(
    #if __CUDA_ARCH__ == 900 && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
    #error another path
    #endif
    __global__ void k(int* out) { out[threadIdx.x] = 7; })";
  const TempDir cache;
  for (const std::string_view source : {by_instruction, by_macro}) {
    const Engine compiling({.cache_dir = cache.path()});
    CHECK(compiling.kernel(source, "k").plan("sm_90", grid(1, 128), Buffer<int>()).target == "sm_90");
    if (!has_gpu()) continue;
    const Engine engine({.cache_dir = cache.path()});
    const Device device = engine.device("cuda");
    const Kernel kernel = engine.kernel(source, "k");
    const Buffer<int> out = device.zeros<int>(128);
    if (device.target() != "sm_90") continue;
    kernel(device.stream(), grid(1, 128), out);
    CHECK(out.download() == std::vector(128, 7));
  }
  const Kernel kernel = Engine({.disk_cache = false}).kernel(by_instruction, "k");
  CHECK_CONTAINS(error_of([&] { return kernel.plan("sm_80", grid(1, 128), Buffer<int>()); }), "wgmma.fence");
}

}  // namespace
}  // namespace kiln::test
