// The parts of the standard library that a GPU kernel has with no include. The real headers may follow, so each
// declaration here either repeats theirs exactly or loses to it in overload resolution.

using size_t = __SIZE_TYPE__;
using ptrdiff_t = __PTRDIFF_TYPE__;

// What is declared in this namespace is found as if it were global, but a source can still declare the name.
namespace __kiln_globals {}
using namespace __kiln_globals;

#define __kiln_integer(name, T)                 \
  namespace __kiln_globals { using name = T; } \
  namespace std { using name = T; }
__kiln_if(int8_t, __kiln_integer, __INT8_TYPE__) __kiln_if(uint8_t, __kiln_integer, __UINT8_TYPE__)
__kiln_if(int16_t, __kiln_integer, __INT16_TYPE__) __kiln_if(uint16_t, __kiln_integer, __UINT16_TYPE__)
__kiln_if(int32_t, __kiln_integer, __INT32_TYPE__) __kiln_if(uint32_t, __kiln_integer, __UINT32_TYPE__)
__kiln_if(int64_t, __kiln_integer, __INT64_TYPE__) __kiln_if(uint64_t, __kiln_integer, __UINT64_TYPE__)
__kiln_if(intptr_t, __kiln_integer, __INTPTR_TYPE__) __kiln_if(uintptr_t, __kiln_integer, __UINTPTR_TYPE__)

extern "C" {
int printf(const char* __restrict format, ...);
void* malloc(size_t bytes) noexcept;
void free(void* memory) noexcept;
void* memcpy(void* __restrict to, const void* __restrict from, size_t bytes) noexcept;
void* memset(void* to, int value, size_t bytes) noexcept;
/// Ends this iteration, and reports the text.
[[noreturn]] void __kiln_stop(const char* text);
}
void* operator new(size_t, void* place) noexcept;
void* operator new[](size_t, void* place) noexcept;

#define NULL __null
#define assert(...) ((__VA_ARGS__) ? void() : __kiln_stop(#__VA_ARGS__))

namespace __kiln_fallback {
#if defined(__kiln_uses_move) || defined(__kiln_uses_forward)
template <class T, class... None>
  requires __kiln_none<None...>
constexpr __remove_reference_t(T)&& move(T&& value, None...) noexcept {
  return static_cast<__remove_reference_t(T)&&>(value);
}
template <class T, class... None>
  requires __kiln_none<None...>
constexpr T&& forward(__remove_reference_t(T) & value, None...) noexcept {
  return static_cast<T&&>(value);
}
#endif
}  // namespace __kiln_fallback

namespace std {
using size_t = __SIZE_TYPE__;
using ptrdiff_t = __PTRDIFF_TYPE__;
using nullptr_t = decltype(nullptr);
using ::free, ::malloc, ::memcpy, ::memset, ::printf;
// A qualified name looks here only if std has no such member of its own.
using namespace __kiln_fallback;

// A class can't be overloaded, so this one replaces the real header's, by defining that header's include guard.
#define _INITIALIZER_LIST
template <class T>
class initializer_list {
 public:
  using value_type = T;
  using reference = const T&;
  using const_reference = const T&;
  using size_type = size_t;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr initializer_list() noexcept = default;
  constexpr size_t size() const noexcept { return size_; }
  constexpr const T* begin() const noexcept { return first_; }
  constexpr const T* end() const noexcept { return first_ + size_; }

 private:
  const T* first_ = nullptr;
  size_t size_ = 0;
};
}  // namespace std

#if defined(__kiln_uses_min) || defined(__kiln_uses_max) || defined(__kiln_uses_clamp)
namespace __kiln_fallback {
#define __kiln_pick(name, b_wins)                                                \
  template <class T, class... Less>                                              \
  constexpr const T& name(const T& a, const T& b, Less... less) {                \
    return b_wins ? b : a;                                                       \
  }                                                                              \
  template <class T, class... Less>                                              \
  constexpr T name(std::initializer_list<T> values, Less... less) {              \
    T best = *values.begin();                                                    \
    for (const T& value : values) best = __kiln_fallback::name(best, value, less...); \
    return best;                                                                 \
  }
constexpr bool __kiln_less(const auto& a, const auto& b) { return a < b; }
constexpr bool __kiln_less(const auto& a, const auto& b, auto less) { return less(a, b); }
__kiln_pick(min, __kiln_less(b, a, less...));
__kiln_pick(max, __kiln_less(a, b, less...));

template <class T, class... Less>
constexpr const T& clamp(const T& x, const T& low, const T& high, Less... less) {
  return __kiln_less(x, low, less...) ? low : __kiln_less(high, x, less...) ? high : x;
}
}  // namespace __kiln_fallback
#endif
