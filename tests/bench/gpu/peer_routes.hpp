#pragma once

#include <cstddef>
#include <span>

#include "tests/bench/bare/cuda.hpp"

namespace kiln::bench {

/// The ways that other engines get a closure to a kernel, as bare driver calls. Each kernel stores the closure's last
/// double in `out`.
class PeerRoutes {
 public:
  static constexpr std::size_t max_param_bytes = 32'000;

  PeerRoutes(const Device& device, std::size_t closure_bytes, const Buffer<double>& out);
  PeerRoutes(const PeerRoutes&) = delete;
  PeerRoutes& operator=(const PeerRoutes&) = delete;
  ~PeerRoutes();

  /// No closure: two pointers, the second to the last double of `on_device_`.
  void bare();
  /// Jitify2's route.
  void in_parameters(std::span<const double> closure);
  /// Kokkos's route. A closure under 512 bytes goes in parameters. One under 32 KB is copied to constant memory, once
  /// the last launch has finished with that, and a larger one to global memory.
  void as_kokkos(std::span<const double> closure);

 private:
  void launch(CUfunction function, const void* second);

  CUstream stream_;
  Buffer<double> on_device_;
  Buffer<double> staging_;
  double* out_;
  bare::Module module_;
  CUfunction from_pointer_;
  CUfunction from_parameters_;
  CUfunction from_constant_;
  CUdeviceptr bank_ = 0;
  CUevent bank_free_ = nullptr;
};

}  // namespace kiln::bench
