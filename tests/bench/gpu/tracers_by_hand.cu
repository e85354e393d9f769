// The ocean's tracer kernel as one would write it in plain CUDA for a single configuration.
// NX, NY, PITCH, ORIGIN, TRACERS, ORDER, BATCH, BATCHES and RESIDENT_THREADS are macros.

#if RESIDENT_THREADS
#define BOUNDS __launch_bounds__(RESIDENT_THREADS, 1)
#else
#define BOUNDS
#endif

struct Tracer {
  const double* now;
  double* next;
  double diffusivity;
};

struct Tracers {
  Tracer at[TRACERS];
};

/// The amount that crosses the face between c[-stride] and c[0].
template <int stride>
__device__ __forceinline__ double flux(const double* c, double transport, double diffusivity) {
#if ORDER == 1
  const double centred = 1.0 / 2 * (c[0] + c[-stride]);
  const double damping = 1.0 / 2 * (c[0] - c[-stride]);
#elif ORDER == 3
  const double centred = 7.0 / 12 * (c[0] + c[-stride]) - 1.0 / 12 * (c[stride] + c[-2 * stride]);
  const double damping = 3.0 / 12 * (c[0] - c[-stride]) - 1.0 / 12 * (c[stride] - c[-2 * stride]);
#else
  const double centred = 37.0 / 60 * (c[0] + c[-stride]) - 8.0 / 60 * (c[stride] + c[-2 * stride]) +
                         1.0 / 60 * (c[2 * stride] + c[-3 * stride]);
  const double damping = 10.0 / 60 * (c[0] - c[-stride]) - 5.0 / 60 * (c[stride] - c[-2 * stride]) +
                         1.0 / 60 * (c[2 * stride] - c[-3 * stride]);
#endif
  const double mixing = diffusivity + transport * transport;
  return transport * centred - fabs(transport) * damping - mixing * (c[0] - c[-stride]);
}

extern "C" __global__ void BOUNDS step_tracers(const double* __restrict__ transport_x,
                                               const double* __restrict__ transport_y, const double* __restrict__ h_now,
                                               const double* __restrict__ h_next,
                                               const __grid_constant__ Tracers tracers) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= NX || j >= NY) return;
  const int cell = ORIGIN + i + PITCH * j;
  const double west = transport_x[cell];
  const double east = transport_x[cell + 1];
  const double south = transport_y[cell];
  const double north = transport_y[cell + PITCH];
  const double thickness = h_now[cell];
  const double per_thickness = 1 / h_next[cell];

  const int first = BATCHES * BATCH >= TRACERS ? 0 : blockIdx.z * BATCHES * BATCH;
#pragma unroll 1
  for (int batch = 0; batch < BATCHES; ++batch) {
    const auto tracer = [&](int n) -> const Tracer& {
      const int t = first + batch * BATCH + n;
      return tracers.at[TRACERS % (BATCHES * BATCH) == 0 ? t : min(t, TRACERS - 1)];
    };
    double next[BATCH];
#pragma unroll
    for (int n = 0; n < BATCH; ++n) {
      const double* c = tracer(n).now + cell;
      const double diffusivity = tracer(n).diffusivity;
      const double outflow = flux<1>(c + 1, east, diffusivity) - flux<1>(c, west, diffusivity) +
                             flux<PITCH>(c + PITCH, north, diffusivity) - flux<PITCH>(c, south, diffusivity);
      next[n] = (thickness * c[0] - outflow) * per_thickness;
    }
#pragma unroll
    for (int n = 0; n < BATCH; ++n) tracer(n).next[cell] = next[n];
  }
}
