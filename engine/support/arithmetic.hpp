#pragma once

#include <concepts>
#include <type_traits>

namespace kiln {

/// `value / divisor`, rounded up. Neither may be negative. It can't overflow.
template <std::integral T>
[[nodiscard]] constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

/// The smallest multiple of `unit` that is at least `value`.
template <std::integral T>
[[nodiscard]] constexpr T round_up(T value, std::type_identity_t<T> unit) {
  return divide_up(value, unit) * unit;
}

}  // namespace kiln
