#include "tests/bench/gpu/peer_routes.hpp"

#include <algorithm>
#include <array>

namespace kiln::bench {
namespace {

// Kokkos's ConstantMemoryUseThreshold and ConstantMemoryUsage.
constexpr std::size_t min_constant_bytes = 512;
constexpr std::size_t max_constant_bytes = 32'768;

[[nodiscard]] std::string routes_source(std::size_t bytes) {
  return "constexpr int n = " + std::to_string(std::min(bytes, PeerRoutes::max_param_bytes) / sizeof(double)) + R"(;
    struct Closure { double values[n]; };
    __constant__ Closure bank;
    extern "C" __global__ void from_pointer(double* out, const double* last) { *out = *last; }
    extern "C" __global__ void from_parameters(double* out, const __grid_constant__ Closure closure) {
      *out = closure.values[n - 1];
    }
    extern "C" __global__ void from_constant(double* out) { *out = bank.values[n - 1]; })";
}

}  // namespace

PeerRoutes::PeerRoutes(const Device& device, std::size_t closure_bytes, const Buffer<double>& out)
    : stream_(bare::native(device.stream())),
      on_device_(device.zeros<double>(closure_bytes / sizeof(double))),
      staging_(device.pinned<double>(max_constant_bytes / sizeof(double))),
      out_(out.data()),
      module_(bare::compile(routes_source(closure_bytes), device.target())),
      from_pointer_(module_.function("from_pointer")),
      from_parameters_(module_.function("from_parameters")),
      from_constant_(module_.function("from_constant")) {
  BARE_CUDA(cuModuleGetGlobal, &bank_, nullptr, module_.handle(), "bank");
  BARE_CUDA(cuEventCreate, &bank_free_, CU_EVENT_DISABLE_TIMING);
}

PeerRoutes::~PeerRoutes() { BARE_SYMBOL(bare::driver(), cuEventDestroy)(bank_free_); }

void PeerRoutes::launch(CUfunction function, const void* second) {
  std::array<void*, 2> arguments{static_cast<void*>(&out_), const_cast<void*>(second)};
  BARE_CUDA(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr);
}

void PeerRoutes::bare() {
  const double* last = on_device_.data() + on_device_.size() - 1;
  launch(from_pointer_, static_cast<const void*>(&last));
}

void PeerRoutes::in_parameters(std::span<const double> closure) { launch(from_parameters_, closure.data()); }

void PeerRoutes::as_kokkos(std::span<const double> closure) {
  if (closure.size_bytes() < min_constant_bytes) return in_parameters(closure);
  if (closure.size_bytes() > max_constant_bytes) {
    BARE_CUDA(cuMemcpyHtoDAsync, bare::address(on_device_.data()), closure.data(), closure.size_bytes(), stream_);
    return bare();
  }
  BARE_CUDA(cuEventSynchronize, bank_free_);
  std::ranges::copy(closure, staging_.data());
  BARE_CUDA(cuMemcpyHtoDAsync, bank_, staging_.data(), closure.size_bytes(), stream_);
  launch(from_constant_, nullptr);
  BARE_CUDA(cuEventRecord, bank_free_, stream_);
}

}  // namespace kiln::bench
