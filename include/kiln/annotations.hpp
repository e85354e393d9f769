#pragma once

#include <kiln/space.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace kiln {

namespace detail {
enum class Mark : std::uint8_t { fold, dynamic, place };

/// Scalars and temporaries are held by value, and anything else by reference, as an argument would be.
template <class T>
using Held = std::conditional_t<std::is_lvalue_reference_v<T> && !std::is_scalar_v<std::remove_cvref_t<T>>,
                                const std::remove_reference_t<T>&, std::remove_cvref_t<T>>;
}  // namespace detail

/// A value with a request for how kernels get it. Made by `fold`, `dynamic`, `by_ref` and `place`.
template <detail::Mark What, class T>
struct Annotated {
  T value;
  Space space = Space::param;
};

/// `x` as compile-time constants, bit for bit. Addresses and buffers' sizes stay run-time values.
template <class T>
[[nodiscard]] constexpr Annotated<detail::Mark::fold, detail::Held<T>> fold(T&& x) {
  return {std::forward<T>(x)};
}

/// `x` with nothing folded, not even a vector's length.
template <class T>
[[nodiscard]] constexpr Annotated<detail::Mark::dynamic, detail::Held<T>> dynamic(T&& x) {
  return {std::forward<T>(x)};
}

/// `x` in that space, or an error with the sizes.
template <class T>
[[nodiscard]] constexpr Annotated<detail::Mark::place, detail::Held<T>> place(Space space, T&& x) {
  return {std::forward<T>(x), space};
}

/// `x` in global memory, with only a pointer in parameter space.
template <class T>
[[nodiscard]] constexpr Annotated<detail::Mark::place, detail::Held<T>> by_ref(T&& x) {
  return {std::forward<T>(x), Space::global};
}

}  // namespace kiln
