// Ordinary CUDA, which both nvcc and kiln compile as it stands. Each kernel relies on another thing that a source can
// say. Each fills `out` from `in`, which have `n` floats.

#include <cooperative_groups.h>

__device__ int position() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void plain(float* out, const float* in, int n, float factor) {
  const int i = position();
  if (i < n) out[i] = factor * in[i] + 1;
}

extern "C" __global__ void looping(float* out, const float* in, size_t n) {
  for (size_t i = position(); i < n; i += gridDim.x * blockDim.x) out[i] = in[n - 1 - i];
}

// Without __restrict__, each store makes the compiler load the weights again.
extern "C" __global__ void restricted(float* __restrict__ out, const float* __restrict__ in, int n) {
  const int quarter = n / 4;
  const int i = position();
  if (i >= quarter) return;
  for (int part = 0; part < 4; ++part) {
    float sum = 0;
    for (int k = 0; k < 8; ++k) sum += in[k] * in[i + k];
    out[i + part * quarter] = sum + part;
  }
}

// The bounds cap its registers, which doubles its occupancy.
extern "C" __global__ void __launch_bounds__(256, 4) bounded(float* out, const float* in, int n, int rounds) {
  constexpr int count = 32;
  const int stride = n / count;
  const int i = position();
  if (i >= stride) return;
  float held[count];
#pragma unroll
  for (int k = 0; k < count; ++k) held[k] = in[i + k * stride];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < count; ++k) held[k] = held[(k + 7) % count] * held[(k + 13) % count] + 0.1f;
  }
#pragma unroll
  for (int k = 0; k < count; ++k) out[i + k * stride] = held[k];
}

struct Field {
  const float* values;
  int width;
  int height;
};
enum Edge { clamped, periodic };

extern "C" __global__ void with_struct(float* out, Field field, Edge edge) {
  const int x = position() % field.width;
  const int y = position() / field.width;
  const auto at = [&](int row) {
    row = edge == periodic ? (row + field.height) % field.height : min(max(row, 0), field.height - 1);
    return field.values[row * field.width + x];
  };
  if (y < field.height) out[position()] = at(y - 1) - 2 * at(y) + at(y + 1);
}

extern "C" __global__ void with_rows(float* out, const float* const* rows, int n) {
  const int i = position();
  if (i < n) out[i] = rows[i % 2][i / 2];
}

__constant__ float taps[9] = {1, 8, 28, 56, 70, 56, 28, 8, 1};

extern "C" __global__ void with_constant(float* out, const float* in, int n) {
  const int i = position();
  if (i + 8 >= n) return;
  float sum = 0;
  for (int k = 0; k < 9; ++k) sum += taps[k] * in[i + k];
  out[i] = sum;
}

__device__ float levels[8] = {0, 1, 4, 9, 16, 25, 36, 49};
__device__ unsigned blocks_done;

extern "C" __global__ void with_variables(float* out, const float* in, int n) {
  const int i = position();
  if (i < n) out[i] = levels[static_cast<int>(levels[static_cast<int>(in[i] * 16)]) % 8];
  if (threadIdx.x == 0 && blockIdx.x % 64 == 0) atomicAdd(&blocks_done, 1);
}

struct Polynomial {
  float coefficients[64];
  int degree;
};

__device__ __noinline__ float evaluate(const Polynomial& polynomial, float x) {
  float sum = 0;
  for (int k = polynomial.degree; k >= 0; --k) sum = sum * x + polynomial.coefficients[k];
  return sum;
}

extern "C" __global__ void in_place(float* out, const float* in, int n, const __grid_constant__ Polynomial polynomial) {
  const int i = position();
  if (i < n) out[i] = evaluate(polynomial, in[i]);
}

// The square of the matrix of this width at the start of `in`.
extern "C" __global__ void tiled(float* out, const float* in, int width) {
  constexpr int tile = 16;
  __shared__ float left[tile][tile];
  __shared__ float right[tile][tile];
  const int x = blockIdx.x * tile + threadIdx.x;
  const int y = blockIdx.y * tile + threadIdx.y;
  float sum = 0;
  for (int start = 0; start < width; start += tile) {
    left[threadIdx.y][threadIdx.x] = in[y * width + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = in[(start + threadIdx.y) * width + x];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  out[y * width + x] = sum;
}

extern "C" __global__ void with_barrier(float* out, const float* in, int n) {
  const int half = n / 2;
  const int step = gridDim.x * blockDim.x;
  for (int i = position(); i < half; i += step) out[i] = in[i] + in[i + half];
  cooperative_groups::this_grid().sync();
  for (int i = position(); i < half; i += step) out[i + half] = out[half - 1 - i];
}
