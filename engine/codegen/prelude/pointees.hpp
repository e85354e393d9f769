// Which of a kernel's types may stand for a type that the host points to. This text may follow the user's macros, so
// every name in it is a reserved one.

/// A host type of which only the size and the alignment are known. opaque.hpp defines it.
template <unsigned long __kiln_Bytes, unsigned long __kiln_Alignment>
struct __kiln_opaque;

template <class __kiln_T, class __kiln_U>
constexpr bool __kiln_is_same = false;
template <class __kiln_T>
constexpr bool __kiln_is_same<__kiln_T, __kiln_T> = true;

template <class __kiln_T>
concept __kiln_is_integer = !__is_class(__kiln_T) && !__is_enum(__kiln_T) && requires(__kiln_T __x) { ~__x; };

template <class __kiln_T>
struct __kiln_identity {
  using __type = __kiln_T;
};
template <class __kiln_T>
__kiln_identity<__kiln_T> __kiln_strip(const volatile __kiln_T*);
/// The type without `const` and `volatile`.
template <class __kiln_T>
using __kiln_bare = typename decltype(::__kiln_strip(static_cast<__kiln_T*>(nullptr)))::__type;

/// The host passes an enum with no KILN_ENUM as its underlying type. Its `uint64_t` is an `unsigned long`, where CUDA's
/// atomics take an `unsigned long long`.
template <class __kiln_T, class __kiln_Host>
constexpr bool __kiln_stands_for = __kiln_is_same<__kiln_T, __kiln_Host> || requires {
  requires __kiln_is_integer<__kiln_Host> && sizeof(__kiln_T) == sizeof(__kiln_Host);
  requires __is_enum(__kiln_T) ||
               (__kiln_is_integer<__kiln_T> && sizeof(__kiln_T) == 8 && (__kiln_T(-1) < 0) == (__kiln_Host(-1) < 0));
};

template <class __kiln_T, class __kiln_Host>
concept __kiln_may_point =
    (__kiln_is_same<const __kiln_T, __kiln_T> || !__kiln_is_same<const __kiln_Host, __kiln_Host>) &&
    __kiln_stands_for<__kiln_bare<__kiln_T>, __kiln_bare<__kiln_Host>>;

template <class __kiln_T, class __kiln_Host>
constexpr bool __kiln_stands_for<__kiln_T*, __kiln_Host*> = __kiln_may_point<__kiln_T, __kiln_Host>;

/// Numbers and pointers are left out, since the host would have passed those as themselves.
template <class __kiln_T, unsigned long __kiln_Bytes, unsigned long __kiln_Alignment>
constexpr bool __kiln_stands_for<__kiln_T, __kiln_opaque<__kiln_Bytes, __kiln_Alignment>> =
    __kiln_is_same<__kiln_T, void> || requires {
      requires sizeof(__kiln_T) == __kiln_Bytes && (__is_class(__kiln_T) || !requires(__kiln_T& __x) { ++__x; });
    };
