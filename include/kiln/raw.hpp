#pragma once

#include <kiln/buffer.hpp>
#include <kiln/detail/rule.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

namespace kiln {

/// The bytes of a T, as returned by raw().
template <BufferElement T>
struct Raw {
  std::array<std::byte, sizeof(T)> bytes{};  ///< This is a copy of the value, padding included.
};

/// Passes the bytes of `x` as they are, aligned as `x` is, to a parameter or member of any type of the same size. This
/// is how a `CUtensorMap` is passed. kiln doesn't check pointers among the bytes, or keep their buffers alive.
template <BufferElement T>
[[nodiscard]] Raw<T> raw(const T& x) {
  Raw<T> copy;
  std::memcpy(copy.bytes.data(), static_cast<const void*>(std::addressof(x)), sizeof(T));
  return copy;
}

template <class T>
struct detail::BuiltInRule<Raw<T>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Raw<T>& value, Scope /*scope*/) {
    if constexpr (sizeof(T) <= sizeof(std::uint32_t)) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, value.bytes.data(), sizeof(T));
      put_leaf<Opaque<T>>(sink, Token::scalar, 0, bits);
    } else {
      put_leaf<Opaque<T>>(sink, Token::scalar, 0);
      put_sized<sizeof(T)>(sink, value.bytes.data());
    }
  }
  static void describe(ArgumentWriter& writer, Scope scope) { write(writer, {}, scope); }
};

}  // namespace kiln
