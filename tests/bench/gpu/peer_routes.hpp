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

  /// No closure: two pointers, the second to `resident`'s last double.
  void bare();
  /// Jitify2's route.
  void in_parameters(std::span<const double> closure);
  /// Kokkos's: wait until the last launch has read constant memory, copy, launch. Above 32 KB, copy to global memory.
  void by_copy(std::span<const double> closure);

 private:
  void launch(CUfunction function, const void* second);

  CUstream stream_;
  Buffer<double> resident_;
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
