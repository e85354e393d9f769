// <cmath> without the 200 ms that it takes to read. The C functions are declared as the C library does; the
// overloads are templates, so the real header's are preferred if it is included.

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

#define __kiln_unary_to(name, result, result_f)             \
  __kiln_declare(name, result, result_f, (double), (float)) \
  template <__kiln_number X, class... None>                 \
    requires __kiln_none<None...>                           \
  auto name(X x, None...) noexcept {                        \
    __kiln_dispatch(name, __kiln_real<X>, x)                \
  }                                                         \
  __kiln_export(::name, ::name##f)
#define __kiln_unary(name) __kiln_unary_to(name, double, float)

#define __kiln_binary(name)                                             \
  __kiln_declare(name, double, float, (double, double), (float, float)) \
  template <__kiln_number X, __kiln_number Y, class... None>            \
    requires __kiln_none<None...>                                       \
  auto name(X x, Y y, None...) noexcept {                               \
    using Real = __kiln_real<X, Y>;                                     \
    __kiln_dispatch(name, Real, x, y)                                   \
  }                                                                     \
  __kiln_export(::name, ::name##f)

#define __kiln_with(name, Second, Second_f)                                \
  __kiln_declare(name, double, float, (double, Second), (float, Second_f)) \
  template <__kiln_number X, class... None>                                \
    requires __kiln_none<None...>                                          \
  auto name(X x, Second_f second, None...) noexcept {                      \
    __kiln_dispatch(name, __kiln_real<X>, x, second)                       \
  }                                                                        \
  __kiln_export(::name, ::name##f)

#define __kiln_classify(name)                                \
  template <__kiln_number X, class... None>                  \
    requires __kiln_none<None...>                            \
  constexpr bool name(X x, None...) noexcept {               \
    return __builtin_##name(static_cast<__kiln_real<X>>(x)); \
  }                                                          \
  __kiln_export(::name)

#define __kiln_compare(name)                                             \
  template <__kiln_number X, __kiln_number Y, class... None>             \
  constexpr bool name(X x, Y y, None...) noexcept {                      \
    return __builtin_##name(__kiln_real<X, Y>(x), __kiln_real<X, Y>(y)); \
  }                                                                      \
  __kiln_export(::name)

__kiln_if(isgreater, __kiln_compare) __kiln_if(isgreaterequal, __kiln_compare) __kiln_if(isless, __kiln_compare)
__kiln_if(islessequal, __kiln_compare) __kiln_if(islessgreater, __kiln_compare) __kiln_if(isunordered, __kiln_compare)
__kiln_if(sin, __kiln_unary) __kiln_if(cos, __kiln_unary) __kiln_if(tan, __kiln_unary) __kiln_if(asin, __kiln_unary)
__kiln_if(acos, __kiln_unary) __kiln_if(atan, __kiln_unary) __kiln_if(sinh, __kiln_unary) __kiln_if(cosh, __kiln_unary)
__kiln_if(tanh, __kiln_unary) __kiln_if(asinh, __kiln_unary) __kiln_if(acosh, __kiln_unary)
__kiln_if(atanh, __kiln_unary) __kiln_if(exp, __kiln_unary) __kiln_if(exp2, __kiln_unary) __kiln_if(exp10, __kiln_unary)
__kiln_if(expm1, __kiln_unary) __kiln_if(log, __kiln_unary) __kiln_if(log2, __kiln_unary) __kiln_if(log10, __kiln_unary)
__kiln_if(log1p, __kiln_unary) __kiln_if(logb, __kiln_unary) __kiln_if(sqrt, __kiln_unary) __kiln_if(cbrt, __kiln_unary)
__kiln_if(erf, __kiln_unary) __kiln_if(erfc, __kiln_unary) __kiln_if(lgamma, __kiln_unary)
__kiln_if(tgamma, __kiln_unary) __kiln_if(fabs, __kiln_unary) __kiln_if(floor, __kiln_unary)
__kiln_if(ceil, __kiln_unary) __kiln_if(trunc, __kiln_unary) __kiln_if(round, __kiln_unary)
__kiln_if(rint, __kiln_unary) __kiln_if(nearbyint, __kiln_unary)
__kiln_if(ilogb, __kiln_unary_to, int, int) __kiln_if(lround, __kiln_unary_to, long, long)
__kiln_if(lrint, __kiln_unary_to, long, long) __kiln_if(llround, __kiln_unary_to, long long, long long)
__kiln_if(llrint, __kiln_unary_to, long long, long long)
__kiln_if(pow, __kiln_binary) __kiln_if(atan2, __kiln_binary) __kiln_if(hypot, __kiln_binary)
__kiln_if(fmod, __kiln_binary) __kiln_if(remainder, __kiln_binary) __kiln_if(fmin, __kiln_binary)
__kiln_if(fmax, __kiln_binary) __kiln_if(fdim, __kiln_binary) __kiln_if(copysign, __kiln_binary)
__kiln_if(nextafter, __kiln_binary)
__kiln_if(ldexp, __kiln_with, int, int) __kiln_if(scalbn, __kiln_with, int, int)
__kiln_if(scalbln, __kiln_with, long, long) __kiln_if(frexp, __kiln_with, int*, int*)
__kiln_if(modf, __kiln_with, double*, float*)
__kiln_if(isnan, __kiln_classify) __kiln_if(isinf, __kiln_classify) __kiln_if(isfinite, __kiln_classify)
__kiln_if(isnormal, __kiln_classify) __kiln_if(signbit, __kiln_classify)
__kiln_if(sincos, __kiln_keep,
          __kiln_declare(sincos, void, void, (double, double*, double*), (float, float*, float*)))
__kiln_if(nan, __kiln_keep, __kiln_declare(nan, double, float, (const char*), (const char*)) __kiln_export(::nan, ::nanf))
__kiln_if(labs, __kiln_keep, extern "C" long labs(long) noexcept; __kiln_export(::labs))
__kiln_if(llabs, __kiln_keep, extern "C" long long llabs(long long) noexcept; __kiln_export(::llabs))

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
template <__kiln_number X, class... None>
constexpr int fpclassify(X x, None...) noexcept {
  return __builtin_fpclassify(0, 1, 4, 3, 2, __kiln_real<X>(x));  // The values of FP_NAN and its kin.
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

// Without <cmath> these are no macros, so that a source can declare or define them.
#define __kiln_constant(name, value) namespace __kiln_globals { constexpr auto name = value; }
__kiln_if(INFINITY, __kiln_constant, __builtin_inff())
__kiln_if(NAN, __kiln_constant, __builtin_nanf(""))
__kiln_if(HUGE_VAL, __kiln_constant, __builtin_huge_val())
__kiln_if(HUGE_VALF, __kiln_constant, __builtin_huge_valf())
__kiln_if(M_E, __kiln_constant, 2.7182818284590452354)
__kiln_if(M_LOG2E, __kiln_constant, 1.4426950408889634074)
__kiln_if(M_LOG10E, __kiln_constant, 0.43429448190325182765)
__kiln_if(M_LN2, __kiln_constant, 0.69314718055994530942)
__kiln_if(M_LN10, __kiln_constant, 2.30258509299404568402)
__kiln_if(M_PI, __kiln_constant, 3.14159265358979323846)
__kiln_if(M_PI_2, __kiln_constant, 1.57079632679489661923)
__kiln_if(M_PI_4, __kiln_constant, 0.78539816339744830962)
__kiln_if(M_1_PI, __kiln_constant, 0.31830988618379067154)
__kiln_if(M_2_PI, __kiln_constant, 0.63661977236758134308)
__kiln_if(M_2_SQRTPI, __kiln_constant, 1.12837916709551257390)
__kiln_if(M_SQRT2, __kiln_constant, 1.41421356237309504880)
__kiln_if(M_SQRT1_2, __kiln_constant, 0.70710678118654752440)
__kiln_if(FP_NAN, __kiln_constant, 0)
__kiln_if(FP_INFINITE, __kiln_constant, 1)
__kiln_if(FP_ZERO, __kiln_constant, 2)
__kiln_if(FP_SUBNORMAL, __kiln_constant, 3)
__kiln_if(FP_NORMAL, __kiln_constant, 4)
