// Atomics, relaxed as CUDA's are. Each takes an address, a span or a reference, and returns the old value.

template <class Place>
auto* __kiln_address(Place&& place) {
  if constexpr (__is_arithmetic(__remove_reference_t(Place))) {
    static_assert(__is_lvalue_reference(Place), "an atomic works on an address or a reference, not on a copy");
    return &place;
  } else {
    return +place;
  }
}
template <class Place>
using __kiln_value_at = __remove_cvref(decltype(*__kiln_address(static_cast<Place (*)()>(nullptr)())));

#define __kiln_atomic(name, ...)                                         \
  __kiln_if(name,                                                        \
    template <class Place, class... None>                                \
      requires __kiln_none<None...>                                      \
    auto name(Place&& place, __kiln_value_at<Place> value, None...) {    \
      auto* const address = __kiln_address(static_cast<Place&&>(place)); \
      __VA_ARGS__                                                        \
    })
#define __kiln_fetch(name, operation) \
  __kiln_atomic(name, return __atomic_fetch_##operation(address, value, __ATOMIC_RELAXED);)
#define __kiln_update(name, next)                                                                                \
  __kiln_atomic(name, __kiln_value_at<Place> old, wanted; __atomic_load(address, &old, __ATOMIC_RELAXED);        \
                do wanted = next;                                                                                \
                while (!__atomic_compare_exchange(address, &old, &wanted, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
                return old;)
#define __kiln_compare_and_swap(name)                                                                    \
  __kiln_if(name,                                                                                        \
    template <class Place, class... None>                                                                \
      requires __kiln_none<None...>                                                                      \
    auto name(Place&& place, __kiln_value_at<Place> expected, __kiln_value_at<Place> desired, None...) { \
      __atomic_compare_exchange(__kiln_address(static_cast<Place&&>(place)), &expected, &desired, false, \
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);                                     \
      return expected;                                                                                   \
    })

__kiln_fetch(atomicAdd, add);
__kiln_fetch(atomicSub, sub);
__kiln_fetch(atomicMin, min);
__kiln_fetch(atomicMax, max);
__kiln_fetch(atomicAnd, and);
__kiln_fetch(atomicOr, or);
__kiln_fetch(atomicXor, xor);
__kiln_update(atomicExch, value);
__kiln_update(atomicInc, old >= value ? 0 : old + 1);
__kiln_update(atomicDec, old == 0 || old > value ? value : old - 1);
__kiln_compare_and_swap(atomicCAS);

namespace kiln {
__kiln_fetch(atomic_add, add);
__kiln_fetch(atomic_min, min);
__kiln_fetch(atomic_max, max);
__kiln_compare_and_swap(atomic_cas);
}  // namespace kiln

#undef __kiln_compare_and_swap
#undef __kiln_update
#undef __kiln_fetch
#undef __kiln_atomic
