#pragma once

#include <kiln/adapt.hpp>
#include <kiln/detail/for_each_macro.hpp>
#include <kiln/detail/leaf.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace kiln::detail {

/// Measures and copies one member of a KILN_SHARED struct, which is a leaf or an array of any rank.
template <class T>
struct SharedField {
  static_assert(Leaf<T>,
                "kiln: a member of a KILN_SHARED struct has this type T. Members are numbers, enums, structs that "
                "KILN_SHARED named earlier, and arrays of those. Drop KILN_SHARED: with KILN_ADAPT a struct that has "
                "pointers or containers is passed by value, and a buffer of plain structs needs neither macro");
  using Element = T;

  /// Returns its size without any padding.
  [[nodiscard]] static constexpr std::size_t value_bytes() {
    if constexpr (SharedStruct<T>) return SharedLayout<T>::kiln_value_bytes;
    return sizeof(T);
  }
  static void copy(std::byte* to, const T& value) { copy_leaf(to, value); }
};

template <class T, std::size_t N>
struct SharedArrayField {
  using Element = typename SharedField<std::remove_cv_t<T>>::Element;

  [[nodiscard]] static constexpr std::size_t value_bytes() {
    return N * SharedField<std::remove_cv_t<T>>::value_bytes();
  }
  static void copy(std::byte* to, const auto& array) {
    for (std::size_t i = 0; i != N; ++i) SharedField<std::remove_cv_t<T>>::copy(to + i * sizeof(T), array[i]);
  }
};

template <class T, std::size_t N>
struct SharedField<T[N]> : SharedArrayField<T, N> {};
template <class T, std::size_t N>
struct SharedField<std::array<T, N>> : SharedArrayField<T, N> {};

template <class T>
[[nodiscard]] constexpr SharedMember shared_member(std::size_t offset) {
  using Element = typename SharedField<T>::Element;
  return {offset, sizeof(T), static_cast<Scalar>(scalar_position<Element>), leaf_info<Element>};
}

}  // namespace kiln::detail

// A type can't be put in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)

#define KILN_DETAIL_SHARED_TYPE(member) std::remove_cv_t<decltype(KilnShared::member)>
#define KILN_DETAIL_SHARED_MEMBER(member) shared_member<KILN_DETAIL_SHARED_TYPE(member)>(offsetof(KilnShared, member)),
#define KILN_DETAIL_SHARED_BYTES(member) +SharedField<KILN_DETAIL_SHARED_TYPE(member)>::value_bytes()
#define KILN_DETAIL_SHARED_COPY(member) \
  SharedField<KILN_DETAIL_SHARED_TYPE(member)>::copy(kiln_to + offsetof(KilnShared, member), kiln_value.member);
#define KILN_DETAIL_SHARED_NAME(member) , kiln_bound_##member
#define KILN_DETAIL_SHARED_NAMES(first, ...) \
  kiln_bound_##first KILN_DETAIL_FOR_EACH(KILN_DETAIL_SHARED_NAME, __VA_ARGS__)

/// Lets kernels use the plain struct T itself, under its own name. Kernels include the named header, which must be in
/// their `include_dirs`. Write it at global scope and list every member; kiln checks that the two layouts agree.
#define KILN_SHARED(T, header_name, ...)                                                                               \
  template <>                                                                                                          \
  struct kiln::detail::SharedLayout<T> {                                                                               \
    using KilnShared = T;                                                                                              \
    static_assert(std::is_trivially_copyable_v<KilnShared> && std::is_standard_layout_v<KilnShared>,                   \
                  "kiln: KILN_SHARED takes a plain struct: trivially copyable, with standard layout. Use KILN_ADAPT"); \
    static constexpr SharedMember kiln_members[]{KILN_DETAIL_FOR_EACH(KILN_DETAIL_SHARED_MEMBER, __VA_ARGS__)};        \
    static constexpr std::size_t kiln_value_bytes = 0 KILN_DETAIL_FOR_EACH(KILN_DETAIL_SHARED_BYTES, __VA_ARGS__);     \
    static constexpr LeafInfo kiln_info{.name = #T,                                                                    \
                                        .enumerators = #__VA_ARGS__,                                                   \
                                        .header = header_name,                                                         \
                                        .bytes = sizeof(KilnShared),                                                   \
                                        .alignment = alignof(KilnShared),                                              \
                                        .members = kiln_members};                                                      \
    template <std::same_as<KilnShared> Value>                                                                          \
    static void kiln_copy(std::byte* kiln_to, const Value& kiln_value) {                                               \
      KILN_DETAIL_FOR_EACH(KILN_DETAIL_SHARED_COPY, __VA_ARGS__)                                                       \
    }                                                                                                                  \
    /* A member that was left out would be taken for padding. */                                                       \
    static void KILN_SHARED_must_list_every_member(const KilnShared& kiln_value) {                                     \
      [[maybe_unused]] const auto& [KILN_DETAIL_SHARED_NAMES(__VA_ARGS__)] = kiln_value;                               \
    }                                                                                                                  \
  }

// NOLINTEND(bugprone-macro-parentheses)
