// embed [--cpu]
// Uses kiln inside a program that is written for the CUDA runtime API. kiln works in that program's contexts, on its
// streams and on its memory. Every result is checked. --cpu runs the same kernel and views on host memory.

#include <kiln/kiln.hpp>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <numeric>
#include <string_view>
#include <vector>

#include "embed_kernels.hpp"
#include "host_cuda.hpp"
#include "strided_view.hpp"
#include "thrust_vector.hpp"
#include "view_rule.hpp"

namespace {

constexpr int usage_status = 2;
constexpr int skipped_status = 77;

// One allocation holds two row-major matrices: first A, which is `rows` by `columns`, and then B, which is `columns` by
// `rows`.
constexpr std::size_t rows = 300;
constexpr std::size_t columns = 200;
constexpr std::size_t count = 2 * rows * columns;
constexpr std::size_t bytes = count * sizeof(double);

/// Holds the engine and the kernel, which are all that the host program needs of kiln.
class Guest {
 public:
  [[nodiscard]] const kiln::Engine& engine() const { return engine_; }

  /// Adds twice the transpose of B to all of A but its border, in place.
  void add_transpose(const kiln::Stream& stream, double* matrices) const {
    const StridedView<double, 2> inside(matrices + columns + 1, {columns - 2, rows - 2}, {1, columns});
    const StridedView<const double, 2> transposed(matrices + rows * columns + rows + 1, {columns - 2, rows - 2},
                                                  {rows, 1});
    add_scaled_(stream, kiln::range(inside.extent(0), inside.extent(1)), inside, transposed, 2.0);
  }

 private:
  kiln::Engine engine_;
  kiln::Kernel add_scaled_ = engine_.kernel_file("kernels.cu", "add_scaled", {.files = embed_kernels()});
};

[[nodiscard]] std::vector<double> input() {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0.0);
  return values;
}

[[nodiscard]] std::vector<double> expected() {
  std::vector<double> values = input();
  for (std::size_t row = 1; row + 1 < rows; ++row) {
    for (std::size_t column = 1; column + 1 < columns; ++column)
      values[row * columns + column] += 2 * values[rows * columns + column * rows + row];
  }
  return values;
}

void report(const char* what, bool right) {
  if (!right) throw std::runtime_error(std::string("WRONG: ") + what);
  std::printf("ok: %s\n", what);
}

/// Queues a copy, kiln's kernel and a copy back on the host's stream, and waits only at the end. Returns whether the
/// result is right and the current context is unchanged.
[[nodiscard]] bool works_on(const Guest& guest, const kiln::Device& device, cudaStream_t stream, double* memory) {
  CUcontext before = current_context();
  std::vector<double> values = input();
  check(cudaMemcpyAsync(memory, values.data(), bytes, cudaMemcpyHostToDevice, stream));
  guest.add_transpose(device.adopt(stream), memory);
  const bool same_context = current_context() == before;
  check(cudaMemcpyAsync(values.data(), memory, bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return same_context && values == expected();
}

[[nodiscard]] bool works_on_own_buffer(const Guest& guest, const kiln::Device& device) {
  const kiln::Buffer<double> buffer = device.upload(input());
  guest.add_transpose(device.stream(), buffer.data());
  return buffer.download() == expected();
}

void share_streams(const Guest& guest, const kiln::Device& device) {
  const HostMemory memory = allocate(count);
  report("memory from cudaMalloc, on the host's stream", works_on(guest, device, make_stream().get(), memory.get()));
  report("the null stream", works_on(guest, device, nullptr, memory.get()));
  report("cudaStreamLegacy", works_on(guest, device, cudaStreamLegacy, memory.get()));
  report("cudaStreamPerThread", works_on(guest, device, cudaStreamPerThread, memory.get()));
}

void share_pool(const Guest& guest, const kiln::Device& device) {
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, 0));
  if (has_pools == 0) return (void)std::puts("skipped: this GPU has no memory pools");
  const HostStream stream = make_stream();
  for (const char* what : {"memory from cudaMallocAsync's pool", "the pool's memory, used again"}) {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, bytes, stream.get()));
    report(what, works_on(guest, device, stream.get(), static_cast<double*>(memory)));
    check(cudaFreeAsync(memory, stream.get()));
  }
  check(cudaStreamSynchronize(stream.get()));
}

void share_thrust([[maybe_unused]] const Guest& guest, [[maybe_unused]] const kiln::Device& device) {
#ifdef EMBED_HAS_THRUST
  const HostStream stream = make_stream();
  const double sum = sum_with_thrust(count, stream.get(),
                                     [&](double* values) { guest.add_transpose(device.adopt(stream.get()), values); });
  // The values are whole numbers, so the order of the sum doesn't matter.
  const std::vector<double> values = expected();
  report("a thrust::device_vector, between Thrust's algorithms", sum == std::reduce(values.begin(), values.end()));
#else
  std::puts("skipped: Thrust, since this build had no nvcc");
#endif
}

void share_contexts(const Guest& guest, const kiln::Device& primary) {
  const auto without_context = [&] {
    return works_on_own_buffer(guest, guest.engine().device("cuda:0")) && current_context() == nullptr;
  };
  report("a thread with no context still has none", std::async(std::launch::async, without_context).get());

  const HostContext context;
  const Guest inner;
  report("a context that the host made",
         works_on(inner, inner.engine().device("cuda"), make_stream().get(), allocate(count).get()));
  report("work in the primary context leaves the host's context current",
         works_on_own_buffer(guest, primary) && current_context() == context.handle());
}

[[nodiscard]] int run_on_gpu() {
  int gpus = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&gpus); status != cudaSuccess || gpus == 0) {
    std::printf("skipped: no GPU can be used (%s). `embed --cpu` needs none\n", cudaGetErrorString(status));
    return skipped_status;
  }
  check(cudaSetDevice(0));
  CUcontext primary = current_context();
  const Guest guest;
  const kiln::Device device = guest.engine().device("cuda");
  share_streams(guest, device);
  share_pool(guest, device);
  share_thrust(guest, device);
  share_contexts(guest, device);
  report("the current context is the first one again", primary != nullptr && current_context() == primary);
  report("kiln copied none of the host's data", guest.engine().stats().uploaded_bytes == 0);
  return EXIT_SUCCESS;
}

[[nodiscard]] int run_on_cpu() {
  const Guest guest;
  const kiln::Device device = guest.engine().device("cpu");
  std::vector<double> values = input();
  guest.add_transpose(device.stream(), values.data());
  device.synchronize();
  report("a std::vector's memory, on the CPU", values == expected());
  report("a kiln::Buffer, on the CPU", works_on_own_buffer(guest, device));
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && std::string_view(argv[1]) != "--cpu")) {
    std::fputs("usage: embed [--cpu]\n", stderr);
    return usage_status;
  }
  try {
    return argc == 2 ? run_on_cpu() : run_on_gpu();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
