#pragma once

#include <kiln/adapt.hpp>
#include <kiln/detail/tokens.hpp>
#include <kiln/detail/walk.hpp>

#include <array>
#include <complex>
#include <concepts>
#include <cstring>
#include <type_traits>

// Leaves are the types that have the same bytes on the host and the device.
namespace kiln::detail {

template <class T, class... Candidates>
inline constexpr int position_among = [] {
  int position = 0;
  return ((std::same_as<T, Candidates> || (++position, false)) || ...) ? position : -1;
}();

/// In the order of `Scalar`.
template <class T>
inline constexpr int scalar_position =
    position_among<T, bool, char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
                   long long, unsigned long long, wchar_t, char8_t, char16_t, char32_t, float, double,
                   std::complex<float>, std::complex<double>, void>;

template <class T>
  requires std::is_enum_v<T>
inline constexpr int scalar_position<T> = scalar_position<std::underlying_type_t<T>>;

template <class T>
concept Leaf = scalar_position<T> >= 0;

template <class E>
concept NamedEnum = requires { EnumNames<E>::kiln_values; };

template <NamedEnum E>
inline constexpr auto enum_words = [] {
  std::array<Word, EnumNames<E>::kiln_values.size()> words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = static_cast<Word>(EnumNames<E>::kiln_values[i]);
  return words;
}();

template <NamedEnum E>
inline constexpr LeafInfo leaf_info{EnumNames<E>::kiln_name, EnumNames<E>::kiln_names, enum_words<E>,
                                    !std::is_convertible_v<E, std::underlying_type_t<E>>};

/// Writes a leaf's first word, its info if it has any, and `rest`.
template <Leaf T>
KILN_DETAIL_INLINE void put_leaf(Walk& walk, Token token, Word extra, std::same_as<Word> auto... rest) {
  const Word first = head(token, static_cast<Word>(scalar_position<T>)) | extra;
  if constexpr (NamedEnum<T>) {
    walk.put(first | flag::has_info, address_word(&leaf_info<T>), rest...);
  } else {
    walk.put(first, rest...);
  }
}

template <Leaf T>
KILN_DETAIL_INLINE void put_scalar(Walk& walk, const T& value) {
  std::array<Word, words_for(sizeof(T))> bits{};
  std::memcpy(bits.data(), &value, sizeof(T));
  if constexpr (sizeof(T) <= 4) {
    put_leaf<T>(walk, Token::scalar, bits[0] << 32U);
  } else if constexpr (sizeof(T) == 8) {
    put_leaf<T>(walk, Token::scalar, 0, bits[0]);
  } else {
    put_leaf<T>(walk, Token::scalar, 0, bits[0], bits[1]);
  }
}

template <Leaf T>
KILN_DETAIL_INLINE void put_table(Walk& walk, const T* data, std::size_t count, Word flags) {
  if (count <= small_table_bytes / sizeof(T)) {
    put_leaf<T>(walk, Token::small_table, flags, Word{count});
    walk.put_bytes(data, count * sizeof(T));
  } else {
    put_leaf<T>(walk, Token::large_table, flags);
    walk.put_snapshot(data, count, sizeof(T));
  }
}

/// Writes a pointer or a span to memory that kernels read where it is.
template <class T>
KILN_DETAIL_INLINE void put_address(Walk& walk, Token token, Word extra, std::same_as<Word> auto... rest) {
  if constexpr (Leaf<std::remove_cv_t<T>>) {
    put_leaf<std::remove_cv_t<T>>(walk, token, extra | (std::is_const_v<T> ? flag::read_only : 0), rest...);
  } else {
    static_assert(Leaf<std::remove_cv_t<T>>,
                  "kiln: a kernel can't read a buffer of, or a pointer to, this type T. Device memory holds numbers, "
                  "enums and std::complex. To pass a host object, pass it or a smart pointer to it");
  }
}

}  // namespace kiln::detail
