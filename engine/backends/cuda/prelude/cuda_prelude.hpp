// The GPU's half of what every kernel sees. It is compiled with each variant, so it is kept short: the <cmath>
// functions come from math.in, which yields only those that the kernel names.

// The entry point is generated, and calls the user's kernel as a device function.
#ifndef __kiln_real_kernels
#undef __global__
#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__
#define __global__ __device__
#define __launch_bounds__(...)
#define __maxnreg__(registers)
#define __cluster_dims__(...)
#endif
#undef __host__
#undef __grid_constant__
#define __host__
#define __grid_constant__

#include <__kiln_types>

namespace kiln {
using index = long;
}

template <class T>
T* __kiln_global(T* pointer) {
  __builtin_assume(__isGlobal(const_cast<const void*>(static_cast<const volatile void*>(pointer))));
  return pointer;
}

// This must match Tile in engine/backends/cuda/abi.hpp.
struct __kiln_tile {
  long __begin[4];
  unsigned __extent[4];
};
inline unsigned __kiln_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
inline unsigned __kiln_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
inline unsigned __kiln_z() { return blockIdx.z * blockDim.z + threadIdx.z; }

#if !__has_builtin(__builtin_bit_cast)
#include <__kiln_bit_cast>
#endif

#include <__kiln_atomics>
#include <__kiln_check>
#include <__kiln_libraries>
#include <__kiln_math>
