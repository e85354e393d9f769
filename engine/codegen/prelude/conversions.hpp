// The parts from which ../conversions.cpp builds an entry's parameters. This text follows the user's macros, so every
// name in it is a reserved one.

template <class __kiln_T>
const __kiln_T& __kiln_some();
template <class __kiln_T>
__kiln_T&& __kiln_temporary();
template <class __kiln_P>
void __kiln_take(__kiln_P);
template <class __kiln_T>
struct __kiln_braces {
  __kiln_T __x;
};

template <class __kiln_P, class __kiln_A>
concept __kiln_converts = requires { ::__kiln_take<__kiln_P>(__kiln_some<__kiln_A>()); };
template <class __kiln_P, class __kiln_A>
concept __kiln_is_lossless = __kiln_converts<__kiln_P, __kiln_A> && (__is_class(__kiln_plain<__kiln_P>) || requires {
                               __kiln_braces<__kiln_plain<__kiln_P>>{__kiln_some<__kiln_A>()};
                             });
template <class __kiln_P>
concept __kiln_takes_temporary = requires { ::__kiln_take<__kiln_P>(__kiln_temporary<__kiln_plain<__kiln_P>>()); };
/// A struct that is taken by value, and can be made from its bytes but has no copy constructor.
template <class __kiln_P>
concept __kiln_forbids_copies =
    __is_class(__kiln_P) && __is_trivially_copyable(__kiln_P) && !__is_constructible(__kiln_P, __kiln_P&);
/// Holds such a struct until the call.
template <class __kiln_T>
struct __kiln_holder {
  alignas(__kiln_T) unsigned char __all[sizeof(__kiln_T)];
  operator __kiln_T&() { return *reinterpret_cast<__kiln_T*>(__all); }
};
/// The last parameters only delay the answer until the call is instantiated.
template <class __kiln_List, class...>
constexpr bool __kiln_needs_bytes = false;
template <class... __kiln_P, class... __kiln_Unused>
constexpr bool __kiln_needs_bytes<__kiln_parameters<__kiln_P...>, __kiln_Unused...> =
    (__kiln_forbids_copies<__kiln_P> || ...);
/// NVRTC makes such a struct without a copy only if the bit cast stands in the call itself.
template <class __kiln_R, class... __kiln_P>
inline __attribute__((always_inline)) __kiln_R __kiln_call_with_bytes(
    __kiln_R (*__entry)(__kiln_P...), const typename __kiln_identity<__kiln_P>::__type&... __values) {
  return __entry(__builtin_bit_cast(__kiln_P, __values)...);
}

template <class __kiln_P>
__kiln_P __kiln_as();
/// A reference through which the entry may write, to what the pointer `__kiln_A` points to.
template <class __kiln_P, class __kiln_A>
concept __kiln_refers_to = __kiln_is_same<__kiln_P, __kiln_P&> && !__kiln_takes_temporary<__kiln_P> &&
                           __kiln_converts<decltype(&__kiln_as<__kiln_P>()), __kiln_A>;

template <class __kiln_T>
struct __kiln_underlying : __kiln_identity<__kiln_T> {};
template <class __kiln_T>
  requires(__is_enum(__kiln_T))
struct __kiln_underlying<__kiln_T> : __kiln_identity<__underlying_type(__kiln_T)> {};

/// Compilers choose the sign of an enum's type as they like, so an enum holds any integer of its own size.
template <class __kiln_T, class __kiln_A>
constexpr bool __kiln_always_fits =
    __is_enum(__kiln_T) ? sizeof(__kiln_T) >= sizeof(__kiln_A) : __kiln_is_lossless<__kiln_T, __kiln_A>;

template <class __kiln_T, class __kiln_A>
constexpr bool __kiln_fits(__kiln_A __given) {
  const auto __from = static_cast<typename __kiln_underlying<__kiln_A>::__type>(__given);
  const auto __to = static_cast<typename __kiln_underlying<__kiln_T>::__type>(__from);
  return __kiln_always_fits<__kiln_T, __kiln_A> ||
         (static_cast<decltype(+__from)>(__to) == +__from && (+__to > 0) == (+__from > 0));
}

/// Sets a pointer or a span whose elements C++ takes for another type than the host's.
template <class __kiln_T, class __kiln_Host>
  requires __kiln_may_point<__kiln_T, __kiln_Host>
void __kiln_point(__kiln_T*& __to, __kiln_Host* __from) {
  __to = (__kiln_T*)__from;
}
template <class __kiln_T, class __kiln_Host>
  requires __kiln_may_point<__kiln_T, __kiln_Host>
void __kiln_point(__kiln_span<__kiln_T>& __to, const __kiln_span<__kiln_Host>& __from) {
  __to = {(__kiln_T*)__from.__kiln_data, __from.__kiln_size};
}
template <class __kiln_T, class __kiln_Host>
  requires __kiln_may_point<__kiln_T, __kiln_Host>
void __kiln_point(__kiln_T*& __to, const __kiln_span<__kiln_Host>& __from) {
  __to = (__kiln_T*)__kiln_global(__from.__kiln_data);
}

template <class __kiln_T>
void __kiln_copy_bytes(__kiln_T& __to, const unsigned char* __from) {
  struct __bytes {
    unsigned char __all[sizeof(__kiln_T)];
  };
  (__bytes&)__to = *reinterpret_cast<const __bytes*>(__from);
}

/// The length of a C array or a std::array, and -1 for any other type.
template <class __kiln_T>
constexpr long __kiln_length = -1;
template <class __kiln_T, unsigned long __kiln_N>
constexpr long __kiln_length<__kiln_T[__kiln_N]> = __kiln_N;
template <template <class, unsigned long> class __kiln_Array, class __kiln_T, unsigned long __kiln_N>
  requires(__is_aggregate(__kiln_Array<__kiln_T, __kiln_N>) &&
           sizeof(__kiln_Array<__kiln_T, __kiln_N>) == __kiln_N * sizeof(__kiln_T))
constexpr long __kiln_length<__kiln_Array<__kiln_T, __kiln_N>> = __kiln_N;

/// A parameter's members are written one by one, so they may be const and its type needs no constructor.
template <class __kiln_T>
union __kiln_room {
  __kiln_room() {}
  ~__kiln_room() {}
  __kiln_T __value;
};
template <class __kiln_T>
__kiln_T& __kiln_writable(const __kiln_T& __member) {
  return const_cast<__kiln_T&>(__member);
}

/// The result of writing a value. It tells whether the mirror has those very bytes, and so can be used in place.
template <bool __kiln_Same>
struct __kiln_written {
  static constexpr bool __same = __kiln_Same;
};
