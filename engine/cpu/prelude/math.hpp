// <cmath> without the 200 ms that it takes to read. The C functions are declared as the C library does; the
// overloads are templates that give way to the real header's.

template <class T>
concept __kiln_number = __is_arithmetic(T);

/// The type in which <cmath> works on a number.
template <class T>
struct __kiln_promote {
  using type = double;
};
template <>
struct __kiln_promote<float> {
  using type = float;
};
template <>
struct __kiln_promote<long double> {
  using type = long double;
};
template <class... T>
using __kiln_real = decltype((... + typename __kiln_promote<T>::type()));

#define __kiln_declare(name, result, result_f, parameters, parameters_f) \
  extern "C" result name parameters noexcept;                            \
  extern "C" result_f name##f parameters_f noexcept;
#define __kiln_dispatch(name, Real, ...)           \
  if constexpr (__is_same(Real, float)) {          \
    return __builtin_##name##f(__VA_ARGS__);       \
  } else if constexpr (__is_same(Real, double)) {  \
    return __builtin_##name(__VA_ARGS__);          \
  } else {                                         \
    return __builtin_##name##l(__VA_ARGS__);       \
  }
#define __kiln_export(...) \
  namespace std {          \
  using __VA_ARGS__;       \
  }

#define __kiln_unary_to(name, result, result_f)               \
  __kiln_if(name,                                             \
    __kiln_declare(name, result, result_f, (double), (float)) \
    template <__kiln_number X, class... None>                 \
      requires __kiln_none<None...>                           \
    auto name(X x, None...) noexcept {                        \
      __kiln_dispatch(name, __kiln_real<X>, x)                \
    }                                                         \
    __kiln_export(::name, ::name##f))
#define __kiln_unary(name) __kiln_unary_to(name, double, float)

#define __kiln_binary(name)                                               \
  __kiln_if(name,                                                         \
    __kiln_declare(name, double, float, (double, double), (float, float)) \
    template <__kiln_number X, __kiln_number Y, class... None>            \
      requires __kiln_none<None...>                                       \
    auto name(X x, Y y, None...) noexcept {                               \
      using Real = __kiln_real<X, Y>;                                     \
      __kiln_dispatch(name, Real, x, y)                                   \
    }                                                                     \
    __kiln_export(::name, ::name##f))

#define __kiln_with(name, Second, Second_f)                                  \
  __kiln_if(name,                                                            \
    __kiln_declare(name, double, float, (double, Second), (float, Second_f)) \
    template <__kiln_number X, class... None>                                \
      requires __kiln_none<None...>                                          \
    auto name(X x, Second_f second, None...) noexcept {                      \
      __kiln_dispatch(name, __kiln_real<X>, x, second)                       \
    }                                                                        \
    __kiln_export(::name, ::name##f))

#define __kiln_classify(name)                                  \
  __kiln_if(name,                                              \
    template <__kiln_number X, class... None>                  \
      requires __kiln_none<None...>                            \
    constexpr bool name(X x, None...) noexcept {               \
      return __builtin_##name(static_cast<__kiln_real<X>>(x)); \
    }                                                          \
    __kiln_export(::name))

#define __kiln_compare(name)                                               \
  __kiln_if(name,                                                          \
    template <__kiln_number X, __kiln_number Y, class... None>             \
    constexpr bool name(X x, Y y, None...) noexcept {                      \
      return __builtin_##name(__kiln_real<X, Y>(x), __kiln_real<X, Y>(y)); \
    }                                                                      \
    __kiln_export(::name))

__kiln_compare(isgreater) __kiln_compare(isgreaterequal) __kiln_compare(isless) __kiln_compare(islessequal)
__kiln_compare(islessgreater) __kiln_compare(isunordered)
__kiln_unary(sin) __kiln_unary(cos) __kiln_unary(tan) __kiln_unary(asin) __kiln_unary(acos) __kiln_unary(atan)
__kiln_unary(sinh) __kiln_unary(cosh) __kiln_unary(tanh) __kiln_unary(asinh) __kiln_unary(acosh) __kiln_unary(atanh)
__kiln_unary(exp) __kiln_unary(exp2) __kiln_unary(exp10) __kiln_unary(expm1) __kiln_unary(log) __kiln_unary(log2)
__kiln_unary(log10) __kiln_unary(log1p) __kiln_unary(logb) __kiln_unary(sqrt) __kiln_unary(cbrt) __kiln_unary(erf)
__kiln_unary(erfc) __kiln_unary(lgamma) __kiln_unary(tgamma) __kiln_unary(fabs) __kiln_unary(floor)
__kiln_unary(ceil) __kiln_unary(trunc) __kiln_unary(round) __kiln_unary(rint) __kiln_unary(nearbyint)
__kiln_unary_to(ilogb, int, int) __kiln_unary_to(lround, long, long) __kiln_unary_to(lrint, long, long)
__kiln_unary_to(llround, long long, long long) __kiln_unary_to(llrint, long long, long long)
__kiln_binary(pow) __kiln_binary(atan2) __kiln_binary(hypot) __kiln_binary(fmod) __kiln_binary(remainder)
__kiln_binary(fmin) __kiln_binary(fmax) __kiln_binary(fdim) __kiln_binary(copysign) __kiln_binary(nextafter)
__kiln_with(ldexp, int, int) __kiln_with(scalbn, int, int) __kiln_with(scalbln, long, long)
__kiln_with(frexp, int*, int*) __kiln_with(modf, double*, float*)
__kiln_classify(isnan) __kiln_classify(isinf) __kiln_classify(isfinite) __kiln_classify(isnormal)
__kiln_classify(signbit)
__kiln_if(sincos, __kiln_declare(sincos, void, void, (double, double*, double*), (float, float*, float*)))
__kiln_if(nan, __kiln_declare(nan, double, float, (const char*), (const char*)) __kiln_export(::nan, ::nanf))
__kiln_if(labs, extern "C" long labs(long) noexcept; __kiln_export(::labs))
__kiln_if(llabs, extern "C" long long llabs(long long) noexcept; __kiln_export(::llabs))

#ifdef __kiln_uses_fma
__kiln_declare(fma, double, float, (double, double, double), (float, float, float))
template <__kiln_number X, __kiln_number Y, __kiln_number Z, class... None>
  requires __kiln_none<None...>
auto fma(X x, Y y, Z z, None...) noexcept {
  using Real = __kiln_real<X, Y, Z>;
  __kiln_dispatch(fma, Real, x, y, z)
}
__kiln_export(::fma, ::fmaf)
#endif

#ifdef __kiln_uses_remquo
__kiln_declare(remquo, double, float, (double, double, int*), (float, float, int*))
template <__kiln_number X, __kiln_number Y, class... None>
  requires __kiln_none<None...>
auto remquo(X x, Y y, int* quotient, None...) noexcept {
  using Real = __kiln_real<X, Y>;
  __kiln_dispatch(remquo, Real, x, y, quotient)
}
__kiln_export(::remquo, ::remquof)
#endif

#ifdef __kiln_uses_abs
extern "C" int abs(int) noexcept;
template <__kiln_number X, class... None>
  requires __kiln_none<None...>
constexpr auto abs(X x, None...) noexcept {
  if constexpr (__is_integral(X)) {
    return x < 0 ? -x : +x;
  } else {
    __kiln_dispatch(fabs, X, x)
  }
}
__kiln_export(::abs)
#endif

#ifdef __kiln_uses_fpclassify
// The C library's header declares these names before it makes macros of them, so here they can be neither.
namespace __kiln_categories {
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };
}
using namespace __kiln_categories;
template <__kiln_number X, class... None>
constexpr int fpclassify(X x, None...) noexcept {
  return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, __kiln_real<X>(x));
}
__kiln_export(::fpclassify)
#endif

namespace std {
#ifdef __kiln_uses_hypot
template <__kiln_number X, __kiln_number Y, __kiln_number Z, class... None>
auto hypot(X x, Y y, Z z, None...) noexcept {
  return ::hypot(::hypot(__kiln_real<X, Y, Z>(x), y), z);
}
#endif
#ifdef __kiln_uses_lerp
template <__kiln_number X, __kiln_number Y, __kiln_number Z, class... None>
constexpr auto lerp(X from, Y to, Z along, None...) noexcept {
  const __kiln_real<X, Y, Z> a = from, b = to, t = along;
  return t < 0.5f ? a + t * (b - a) : b - (1 - t) * (b - a);  // Exact at both ends.
}
#endif
}  // namespace std

#undef __kiln_declare
#undef __kiln_export
#undef __kiln_unary_to
#undef __kiln_unary
#undef __kiln_binary
#undef __kiln_with
#undef __kiln_classify
#undef __kiln_compare

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
