// CUDA's annotations, vector types and commonest intrinsics. The plug-in makes __noinline__ a keyword.

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ __inline__ __attribute__((__always_inline__))
#define __align__(bytes) __attribute__((__aligned__(bytes)))

#define __kiln_vectors(name, T)                                                                    \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                               \
  struct name##3 { T x, y, z; };                                                                   \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                    \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                                    \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                            \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__kiln_vectors(char, signed char);
__kiln_vectors(uchar, unsigned char);
__kiln_vectors(short, short);
__kiln_vectors(ushort, unsigned short);
__kiln_vectors(int, int);
__kiln_vectors(uint, unsigned);
__kiln_vectors(longlong, long long);
__kiln_vectors(ulonglong, unsigned long long);
__kiln_vectors(float, float);
__kiln_vectors(double, double);
#undef __kiln_vectors

struct dim3 {
  constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
  unsigned x, y, z;
};
inline constexpr int warpSize = 32;

#define __kiln_extreme(name, order)                                 \
  template <__kiln_number X, __kiln_number Y, class... None>        \
    requires __kiln_none<None...>                                   \
  constexpr auto name(X x, Y y, None...) {                          \
    const decltype(x + y) a = x, b = y;                             \
    if constexpr (__is_integral(decltype(a))) {                     \
      return b order a ? b : a;                                     \
    } else {                                                        \
      return ::f##name(a, b);                                       \
    }                                                               \
  }
__kiln_extreme(min, <);
__kiln_extreme(max, >);
#undef __kiln_extreme

// Names that a user may define too. As templates, these give way.
#define __kiln_both(name, value)                                       \
  template <class... None>                                             \
  float name##f(float x, None...) {                                    \
    return value;                                                      \
  }                                                                    \
  template <__kiln_number X, class... None>                            \
  __kiln_real<X> name(X number, None...) {                             \
    const __kiln_real<X> x = number;                                   \
    return value;                                                      \
  }
/// sin(pi x + pi shift), exact where the result is 0 or 1.
inline double __kiln_sinpi(double x, double shift) {
  const double turn = __builtin_remainder(__builtin_remainder(x, 2) + shift, 2);
  return __builtin_sin(M_PI * (__builtin_fabs(turn) > 0.5 ? __builtin_copysign(1, turn) - turn : turn));
}
__kiln_both(rsqrt, 1 / ::sqrt(x));
__kiln_both(rcbrt, 1 / ::cbrt(x));
__kiln_both(sinpi, __kiln_sinpi(x, 0));
__kiln_both(cospi, __kiln_sinpi(x, 0.5));
__kiln_both(normcdf, ::erfc(-x * M_SQRT1_2) / 2);
#undef __kiln_both

// The C library's header declares these too, in this form, though it defines none of them.
extern "C" {
inline float __sinf(float x) noexcept { return __builtin_sinf(x); }
inline float __cosf(float x) noexcept { return __builtin_cosf(x); }
inline float __tanf(float x) noexcept { return __builtin_tanf(x); }
inline float __expf(float x) noexcept { return __builtin_expf(x); }
inline float __exp10f(float x) noexcept { return __builtin_exp10f(x); }
inline float __logf(float x) noexcept { return __builtin_logf(x); }
inline float __log2f(float x) noexcept { return __builtin_log2f(x); }
inline float __log10f(float x) noexcept { return __builtin_log10f(x); }
inline float __powf(float x, float y) noexcept { return __builtin_powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { ::sincosf(x, sine, cosine); }
}

inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return __builtin_sqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __ddiv_rn(double x, double y) { return x / y; }
inline double __drcp_rn(double x) { return 1 / x; }
inline double __dsqrt_rn(double x) { return __builtin_sqrt(x); }
inline double __fma_rn(double x, double y, double z) { return __builtin_fma(x, y, z); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
inline unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
inline int __mulhi(int x, int y) { return static_cast<long>(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned long>(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return static_cast<__int128_t>(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<__uint128_t>(x) * y >> 64;
}

auto __ldg(const auto& address) { return *address; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
[[noreturn]] inline void __trap() { __kiln_stop("the kernel called __trap"); }

// The threads of a block run one after another here, so they can't wait for each other or share anything.
// A call is an error only if the entry can reach it, so one source can hold kernels for a GPU alone.
#define __kiln_gpu_only(what) \
  __attribute__((__error__(what " can't run on the CPU back end: launch this kernel on a GPU")))
#define __kiln_barrier(result, name, ...) __kiln_gpu_only("a barrier") result name(__VA_ARGS__)
#define __kiln_warp(result, name, ...) __kiln_gpu_only("a warp intrinsic") result name(__VA_ARGS__)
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
template <class T> __kiln_warp(T, __shfl_sync, unsigned, T, int, int = warpSize);
template <class T> __kiln_warp(T, __shfl_up_sync, unsigned, T, int, int = warpSize);
template <class T> __kiln_warp(T, __shfl_down_sync, unsigned, T, int, int = warpSize);
template <class T> __kiln_warp(T, __shfl_xor_sync, unsigned, T, int, int = warpSize);
template <class T> __kiln_warp(unsigned, __match_any_sync, unsigned, T);
template <class T> __kiln_warp(unsigned, __match_all_sync, unsigned, T, int*);
template <class T> __kiln_warp(T, __reduce_add_sync, unsigned, T);
template <class T> __kiln_warp(T, __reduce_min_sync, unsigned, T);
template <class T> __kiln_warp(T, __reduce_max_sync, unsigned, T);
template <class T> __kiln_warp(T, __reduce_and_sync, unsigned, T);
template <class T> __kiln_warp(T, __reduce_or_sync, unsigned, T);
template <class T> __kiln_warp(T, __reduce_xor_sync, unsigned, T);
#undef __kiln_warp
#undef __kiln_barrier
#undef __kiln_gpu_only

#define __shared__ \
  __attribute__((__unavailable__("__shared__ memory can't be used on the CPU back end: launch this kernel on a GPU")))
