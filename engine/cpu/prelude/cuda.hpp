// CUDA's annotations, vector types and commonest intrinsics. The plug-in makes __noinline__ a keyword.

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(registers)
#define __forceinline__ __inline__ __attribute__((__always_inline__))
#define __align__(bytes) __attribute__((__aligned__(bytes)))

#define __kiln_vectors(T, two, three, four)                                             \
  __kiln_if(two, struct alignas(2 * sizeof(T)) two { T x, y; };                         \
    constexpr two make_##two(T x, T y) { return {x, y}; })                              \
  __kiln_if(three, struct three { T x, y, z; };                                         \
    constexpr three make_##three(T x, T y, T z) { return {x, y, z}; })                  \
  __kiln_if(four, struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) four { T x, y, z, w; }; \
    constexpr four make_##four(T x, T y, T z, T w) { return {x, y, z, w}; })
#define __kiln_uses_uint3 ,
__kiln_vectors(signed char, char2, char3, char4)
__kiln_vectors(unsigned char, uchar2, uchar3, uchar4)
__kiln_vectors(short, short2, short3, short4)
__kiln_vectors(unsigned short, ushort2, ushort3, ushort4)
__kiln_vectors(int, int2, int3, int4)
__kiln_vectors(unsigned, uint2, uint3, uint4)
__kiln_vectors(long, long2, long3, long4)
__kiln_vectors(unsigned long, ulong2, ulong3, ulong4)
__kiln_vectors(long long, longlong2, longlong3, longlong4)
__kiln_vectors(unsigned long long, ulonglong2, ulonglong3, ulonglong4)
__kiln_vectors(float, float2, float3, float4)
__kiln_vectors(double, double2, double3, double4)
#undef __kiln_vectors

struct dim3 {
  constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
  unsigned x, y, z;
};
inline constexpr int warpSize = 32;

#define __kiln_extreme(name, order)                            \
  __kiln_if(name,                                              \
    template <__kiln_number X, __kiln_number Y, class... None> \
      requires __kiln_none<None...>                            \
    constexpr auto name(X x, Y y, None...) {                   \
      const decltype(x + y) a = x, b = y;                      \
      if constexpr (__is_integral(decltype(a))) {              \
        return b order a ? b : a;                              \
      } else {                                                 \
        __kiln_dispatch(f##name, decltype(x + y), a, b)        \
      }                                                        \
    })
__kiln_extreme(min, <);
__kiln_extreme(max, >);
#undef __kiln_extreme

// Names that a user may define too. As templates, these give way.
#define __kiln_both(name, value)              \
  __kiln_if(name,                             \
    template <class... None>                  \
    float name##f(float x, None...) {         \
      return value;                           \
    }                                         \
    template <__kiln_number X, class... None> \
    __kiln_real<X> name(X number, None...) {  \
      const __kiln_real<X> x = number;        \
      return value;                           \
    })
#if defined(__kiln_uses_sinpi) || defined(__kiln_uses_cospi)
/// sin(pi x + pi shift), exact where the result is 0 or 1.
inline double __kiln_sinpi(double x, double shift) {
  const double turn = __builtin_remainder(__builtin_remainder(x, 2) + shift, 2);
  return __builtin_sin(M_PI * (__builtin_fabs(turn) > 0.5 ? __builtin_copysign(1, turn) - turn : turn));
}
#endif
__kiln_both(rsqrt, 1 / __builtin_elementwise_sqrt(x));
__kiln_both(rcbrt, 1 / __builtin_cbrt(x));
__kiln_both(sinpi, __kiln_sinpi(x, 0));
__kiln_both(cospi, __kiln_sinpi(x, 0.5));
__kiln_both(normcdf, __builtin_erfc(-x * M_SQRT1_2) / 2);
#undef __kiln_both

#define __kiln_intrinsic(result, name, parameters, ...) \
  __kiln_if(name, inline result name parameters noexcept { return static_cast<result>((__VA_ARGS__)); })

// The C library's header declares these too, in this form, though it defines none of them.
extern "C" {
__kiln_intrinsic(float, __sinf, (float x), __builtin_sinf(x))
__kiln_intrinsic(float, __cosf, (float x), __builtin_cosf(x))
__kiln_intrinsic(float, __tanf, (float x), __builtin_tanf(x))
__kiln_intrinsic(float, __expf, (float x), __builtin_expf(x))
__kiln_intrinsic(float, __exp10f, (float x), __builtin_exp10f(x))
__kiln_intrinsic(float, __logf, (float x), __builtin_logf(x))
__kiln_intrinsic(float, __log2f, (float x), __builtin_log2f(x))
__kiln_intrinsic(float, __log10f, (float x), __builtin_log10f(x))
__kiln_intrinsic(float, __powf, (float x, float y), __builtin_powf(x, y))
__kiln_intrinsic(void, __sincosf, (float x, float* sine, float* cosine), *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x))
}

__kiln_intrinsic(float, __fdividef, (float x, float y), x / y)
__kiln_intrinsic(float, __saturatef, (float x), x > 0 ? (x < 1 ? x : 1) : 0)
__kiln_intrinsic(float, __fadd_rn, (float x, float y), x + y)
__kiln_intrinsic(float, __fsub_rn, (float x, float y), x - y)
__kiln_intrinsic(float, __fmul_rn, (float x, float y), x * y)
__kiln_intrinsic(float, __fdiv_rn, (float x, float y), x / y)
__kiln_intrinsic(float, __frcp_rn, (float x), 1 / x)
__kiln_intrinsic(float, __fsqrt_rn, (float x), __builtin_sqrtf(x))
__kiln_intrinsic(float, __fmaf_rn, (float x, float y, float z), __builtin_fmaf(x, y, z))
__kiln_intrinsic(double, __dadd_rn, (double x, double y), x + y)
__kiln_intrinsic(double, __dsub_rn, (double x, double y), x - y)
__kiln_intrinsic(double, __dmul_rn, (double x, double y), x * y)
__kiln_intrinsic(double, __ddiv_rn, (double x, double y), x / y)
__kiln_intrinsic(double, __drcp_rn, (double x), 1 / x)
__kiln_intrinsic(double, __dsqrt_rn, (double x), __builtin_sqrt(x))
__kiln_intrinsic(double, __fma_rn, (double x, double y, double z), __builtin_fma(x, y, z))

__kiln_intrinsic(int, __float_as_int, (float x), __builtin_bit_cast(int, x))
__kiln_intrinsic(unsigned, __float_as_uint, (float x), __builtin_bit_cast(unsigned, x))
__kiln_intrinsic(float, __int_as_float, (int x), __builtin_bit_cast(float, x))
__kiln_intrinsic(float, __uint_as_float, (unsigned x), __builtin_bit_cast(float, x))
__kiln_intrinsic(long long, __double_as_longlong, (double x), __builtin_bit_cast(long long, x))
__kiln_intrinsic(double, __longlong_as_double, (long long x), __builtin_bit_cast(double, x))

__kiln_intrinsic(int, __popc, (unsigned x), __builtin_popcount(x))
__kiln_intrinsic(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
__kiln_intrinsic(int, __clz, (int x), x == 0 ? 32 : __builtin_clz(x))
__kiln_intrinsic(int, __clzll, (long long x), x == 0 ? 64 : __builtin_clzll(x))
__kiln_intrinsic(int, __ffs, (int x), __builtin_ffs(x))
__kiln_intrinsic(int, __ffsll, (long long x), __builtin_ffsll(x))
__kiln_intrinsic(unsigned, __brev, (unsigned x), __builtin_bitreverse32(x))
__kiln_intrinsic(unsigned long long, __brevll, (unsigned long long x), __builtin_bitreverse64(x))
__kiln_intrinsic(int, __mulhi, (int x, int y), static_cast<long>(x) * y >> 32)
__kiln_intrinsic(unsigned, __umulhi, (unsigned x, unsigned y), static_cast<unsigned long>(x) * y >> 32)
__kiln_intrinsic(long long, __mul64hi, (long long x, long long y), static_cast<__int128_t>(x) * y >> 64)
__kiln_intrinsic(unsigned long long, __umul64hi, (unsigned long long x, unsigned long long y), __uint128_t(x) * y >> 64)

__kiln_if(__ldg, auto __ldg(const auto& address) { return *address; })
__kiln_intrinsic(void, __threadfence, (), __atomic_thread_fence(__ATOMIC_SEQ_CST))
__kiln_intrinsic(void, __threadfence_block, (), __atomic_thread_fence(__ATOMIC_SEQ_CST))
__kiln_intrinsic(void, __threadfence_system, (), __atomic_thread_fence(__ATOMIC_SEQ_CST))
__kiln_intrinsic(void, __trap, (), __kiln_stop("the kernel called __trap"))

// The threads of a block run one after another here, so they can't wait for each other or share anything.
// A call is an error only if the entry can reach it, so one source can hold kernels for a GPU alone.
#define __kiln_gpu_only(what) \
  __attribute__((__error__(what " can't run on the CPU back end: launch this kernel on a GPU")))
#define __kiln_barrier(result, name, ...) __kiln_if(name, __kiln_gpu_only("a barrier") result name(__VA_ARGS__))
#define __kiln_warp(result, name, ...) \
  __kiln_if(name, template <class T = int> __kiln_gpu_only("a warp intrinsic") result name(__VA_ARGS__))
__kiln_barrier(void, __syncthreads);
__kiln_barrier(int, __syncthreads_count, int);
__kiln_barrier(int, __syncthreads_and, int);
__kiln_barrier(int, __syncthreads_or, int);
__kiln_barrier(void, __syncwarp, unsigned = ~0U);
__kiln_warp(unsigned, __activemask);
__kiln_warp(unsigned, __ballot_sync, unsigned, int);
__kiln_warp(int, __all_sync, unsigned, int);
__kiln_warp(int, __any_sync, unsigned, int);
__kiln_warp(int, __uni_sync, unsigned, int);
__kiln_warp(T, __shfl_sync, unsigned, T, int, int = warpSize);
__kiln_warp(T, __shfl_up_sync, unsigned, T, int, int = warpSize);
__kiln_warp(T, __shfl_down_sync, unsigned, T, int, int = warpSize);
__kiln_warp(T, __shfl_xor_sync, unsigned, T, int, int = warpSize);
__kiln_warp(unsigned, __match_any_sync, unsigned, T);
__kiln_warp(unsigned, __match_all_sync, unsigned, T, int*);
__kiln_warp(T, __reduce_add_sync, unsigned, T);
__kiln_warp(T, __reduce_min_sync, unsigned, T);
__kiln_warp(T, __reduce_max_sync, unsigned, T);
__kiln_warp(T, __reduce_and_sync, unsigned, T);
__kiln_warp(T, __reduce_or_sync, unsigned, T);
__kiln_warp(T, __reduce_xor_sync, unsigned, T);
#undef __kiln_intrinsic
#undef __kiln_warp
#undef __kiln_barrier
#undef __kiln_gpu_only

#define __shared__ \
  __attribute__((__unavailable__("__shared__ memory can't be used on the CPU back end: launch this kernel on a GPU")))
