#pragma once

#include <kiln/adapt.hpp>
#include <kiln/detail/tokens.hpp>
#include <kiln/detail/walk.hpp>

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

// Leaves are the types that have the same bytes on the host and the device.
namespace kiln::detail {

template <class T, class... Candidates>
inline constexpr int position_among = [] {
  int position = 0;
  for (const bool same : {std::same_as<T, Candidates>...}) {
    if (same) return position;
    ++position;
  }
  return -1;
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
concept SharedStruct = requires { SharedLayout<T>::kiln_info; };

template <SharedStruct T>
inline constexpr int scalar_position<T> = static_cast<int>(Scalar::shared);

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
inline constexpr LeafInfo enum_info{EnumNames<E>::kiln_name, EnumNames<E>::kiln_names, enum_words<E>,
                                    !std::is_convertible_v<E, std::underlying_type_t<E>>};

/// Null for a type that its `Scalar` describes in full.
template <class T>
inline constexpr const LeafInfo* leaf_info = nullptr;
template <NamedEnum E>
inline constexpr const LeafInfo* leaf_info<E> = &enum_info<E>;
template <SharedStruct T>
inline constexpr const LeafInfo* leaf_info<T> = &SharedLayout<T>::kiln_info;

template <class T>
inline constexpr bool has_padding = false;
template <SharedStruct T>
inline constexpr bool has_padding<T> = SharedLayout<T>::kiln_value_bytes != sizeof(T);

/// Copies all but the padding, which must not reach a comparison.
template <Leaf T>
KILN_DETAIL_INLINE void copy_leaf(void* to, const T& value) {
  static_assert(alignof(T) <= max_value_alignment,
                "kiln: a struct aligned to more than 16 bytes can't be passed by value. Put it in a kiln::Buffer");
  if constexpr (has_padding<T>) {
    SharedLayout<T>::kiln_copy(static_cast<std::byte*>(to), value);
  } else {
    std::memcpy(to, &value, sizeof(T));
  }
}

template <Leaf T>
KILN_DETAIL_INLINE void put_leaves(Walk& walk, const T* data, std::size_t count) {
  if (count > max_closure_bytes / sizeof(T)) walk.refuse(Fault::too_large);
  const std::size_t words = words_for(count * sizeof(T));
  auto* to = reinterpret_cast<std::byte*>(walk.claim(words));
  std::memset(to, 0, words * sizeof(Word));
  for (std::size_t i = 0; i < count; ++i) copy_leaf(to + i * sizeof(T), data[i]);
}

/// Writes a leaf's first word, its info if it has any, and `rest`.
template <Leaf T>
KILN_DETAIL_INLINE void put_leaf(Walk& walk, Token token, Word extra, std::same_as<Word> auto... rest) {
  const Word first = head(token, static_cast<Word>(scalar_position<T>)) | extra;
  if constexpr (NamedEnum<T> || SharedStruct<T>) {
    walk.put(first | flag::has_info, address_word(leaf_info<T>), rest...);
  } else {
    walk.put(first, rest...);
  }
}

template <Leaf T>
KILN_DETAIL_INLINE void put_scalar(Walk& walk, const T& value) {
  if constexpr (sizeof(T) <= sizeof(Word)) {
    Word bits = 0;
    copy_leaf(&bits, value);
    if constexpr (sizeof(T) <= 4) {
      put_leaf<T>(walk, Token::scalar, bits << 32U);
    } else {
      put_leaf<T>(walk, Token::scalar, 0, bits);
    }
  } else {
    put_leaf<T>(walk, Token::scalar, 0);
    std::array<Word, words_for(sizeof(T))> words{};
    copy_leaf(words.data(), value);
    walk.put_bytes(words.data(), sizeof words);
  }
}

template <Leaf T>
KILN_DETAIL_INLINE void put_table(Walk& walk, const T* data, std::size_t count, Word flags) {
  if constexpr (has_padding<T> || alignof(T) > max_value_alignment) {
    // A snapshot would compare the padding.
    put_leaf<T>(walk, Token::small_table, flags, Word{count});
    put_leaves(walk, data, count);
  } else if (count <= small_table_bytes / sizeof(T)) {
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
    static_assert(
        Leaf<std::remove_cv_t<T>>,
        "kiln: a kernel can't read a buffer of, or a pointer to, this type T. Device memory holds numbers, "
        "enums, std::complex and shared structs: write KILN_SHARED(T, \"header\", members...) at global scope. "
        "To pass a host object, pass it or a smart pointer to it");
  }
}

}  // namespace kiln::detail
