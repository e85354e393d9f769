#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {
namespace {

constexpr std::string_view with_cub = R"(
  #include <cub/block/block_reduce.cuh>
  __global__ void total(int* out, int factor) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    const int sum = Reduce(storage).Sum(factor * int(threadIdx.x));
    if (threadIdx.x == 0) *out = sum;
  })";

constexpr std::string_view with_standard_headers = R"(
  #include <algorithm>
  #include <array>
  #include <complex>
  #include <numeric>
  void total(int* out, int factor) {
    std::array<int, 128> values;
    std::iota(values.begin(), values.end(), 0);
    if (threadIdx.x == 0) *out = factor * std::accumulate(values.begin(), values.end(), 0);
  })";

/// Times the first two variants of a source that no cache holds, each from its launch to its checked result.
void compare_variants(Session& session, const std::string& name, std::string_view device_name, std::string_view source,
                      Target target) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, device_name);
  const Buffer<int> out = device.zeros<int>(1);
  std::string text;
  const auto variant = [&](int factor) {
    const Kernel kernel = engine.kernel(text, "total");
    const auto compiles = engine.stats().compiles;
    const double time = seconds([&] { kernel(device.stream(), grid(1, 128), out, fold(factor)); });
    require(engine.stats().compiles == compiles + 1, "a variant compiles once");
    require(out.download().front() == factor * 127 * 64, "the variant's sum is right");
    return time;
  };
  const Trial first = [&] {
    text = session.never_compiled(source);
    return variant(2);
  };
  const std::vector<double> times = medians(3, {first, [&] { return variant(3); }});
  session.add({name, times[1], "its first variant", times[0], target});
}

void later_gpu_variant(Session& session) {
  compare_variants(session, "GPU later variant, with CUB", "cuda", with_cub, at_most(0.25));
}

void later_cpu_variant(Session& session) {
  compare_variants(session, "CPU later variant, with standard headers", "cpu", with_standard_headers, {});
}

const Registration later_gpu_entry({"gpu-later-variant", "what a precompiled header saves", later_gpu_variant});
const Registration later_cpu_entry({"cpu-later-variant", "the same with Clang", later_cpu_variant});

}  // namespace
}  // namespace kiln::bench
