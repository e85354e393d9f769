// Dynamic parallelism.

#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view launching_source = R"(
  __device__ int total;
  namespace ns { template <int N> __global__ void add(int more) { atomicAdd(&total, N + more); } }
  __global__ void count() { atomicAdd(&total, 1); }
  __global__ void descend(int depth) {
    if (depth == 0) return;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    descend<<<1, 1, 0, stream>>>(depth - 1);
    cudaStreamDestroy(stream);
    ns::add<100><<<2, dim3(5)>>>(depth);
    count <<< 1, 1 >>> ();
  })";

TEST_CASE("a kernel that launches kernels compiles with -rdc") {
  if (!has_nvrtc() || !has_nvjitlink()) return;
  const Engine engine({.disk_cache = false});
  const auto plan = [&](const KernelOptions& options) {
    return engine.kernel(launching_source, "descend", options).plan("sm_90", one_thread, 2);
  };
  CHECK(plan({.options = {"-rdc=true"}}).registers > 0);
  CHECK_CONTAINS(error_of([&] { return plan({}); }), "-rdc=true");
}

TEST_CASE("kernels that a kernel launches run, and share its variables") {
  if (!has_gpu() || !has_nvjitlink()) return;
  const Engine engine({.disk_cache = false});
  const Stream stream = engine.device("cuda").stream();
  const Program program = engine.program(launching_source, {.options = {"-rdc=true"}});
  program.kernel("descend")(stream, one_thread, 2);
  CHECK(program.get<int>(stream, "total") == Ints{1020 + 1010 + 2});
}

}  // namespace
}  // namespace kiln::test
