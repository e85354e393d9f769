#pragma once

#include <kiln/detail/tokens.hpp>

#include <array>
#include <cstddef>
#include <string_view>

// What kiln knows of each built-in leaf type.
namespace kiln::detail {

struct ScalarFacts {
  std::string_view spelling;  ///< As kernel source spells it.
  std::size_t size;
};

inline constexpr std::array<ScalarFacts, 24> scalar_facts{{{"bool", 1},
                                                           {"char", 1},
                                                           {"signed char", 1},
                                                           {"unsigned char", 1},
                                                           {"short", 2},
                                                           {"unsigned short", 2},
                                                           {"int", 4},
                                                           {"unsigned", 4},
                                                           {"long", 8},
                                                           {"unsigned long", 8},
                                                           {"long long", 8},
                                                           {"unsigned long long", 8},
                                                           {"wchar_t", 4},
                                                           {"char8_t", 1},
                                                           {"char16_t", 2},
                                                           {"char32_t", 4},
                                                           {"float", 4},
                                                           {"double", 8},
                                                           {"__kiln_complex<float>", 8},
                                                           {"__kiln_complex<double>", 16},
                                                           {"void", 1},
                                                           {"", 0},  // These two have a LeafInfo.
                                                           {"", 0},
                                                           {"decltype(nullptr)", 8}}};

[[nodiscard]] constexpr ScalarFacts facts_of(Scalar scalar) {
  return scalar_facts.at(static_cast<std::size_t>(scalar));
}
[[nodiscard]] constexpr std::string_view spelling_of(Scalar scalar) { return facts_of(scalar).spelling; }
[[nodiscard]] constexpr std::size_t size_of(Scalar scalar) { return facts_of(scalar).size; }
[[nodiscard]] constexpr std::size_t alignment_of(Scalar scalar) {
  return size_of(scalar) / (scalar == Scalar::complex_float || scalar == Scalar::complex_double ? 2 : 1);
}
[[nodiscard]] constexpr bool is_struct(Scalar scalar) { return scalar == Scalar::shared || scalar == Scalar::opaque; }
[[nodiscard]] constexpr bool is_integer(Scalar scalar) { return scalar < Scalar::float_; }

}  // namespace kiln::detail
