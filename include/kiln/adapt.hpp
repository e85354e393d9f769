#pragma once

#include <kiln/detail/for_each_macro.hpp>

#include <array>
#include <string_view>

namespace kiln {

/// Says what a kernel sees of a host type. A specialisation gives one of
///
///   static void fields(const T& value, auto& out);   // calls out("name", part) for each part
///   static auto convert(const T& value);             // another value, which stands in
///
/// and may add the std::string_views `methods`, `preamble` and `name`, and `static T prototype()`.
template <class T>
struct adapt {};

namespace detail {
/// Specialised by KILN_ENUM.
template <class E>
struct EnumNames {};
/// Specialised by KILN_SHARED.
template <class T>
struct SharedLayout {};
}  // namespace detail

}  // namespace kiln

#define KILN_DETAIL_FIELD(member) kiln_out(#member, kiln_value.member);
#define KILN_DETAIL_FIELD_TYPE(member) kiln_out.template of_type<decltype(KilnListed::member)>();

// A type can't be put in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)

/// The body of a rule whose fields are plain members. Write it inside an `adapt<T>` that also has `methods`.
#define KILN_FIELDS(T, ...)                                                                   \
  using KilnListed = T;                                                                       \
  static constexpr std::string_view kiln_members = #__VA_ARGS__;                              \
  static void kiln_member_types([[maybe_unused]] auto& kiln_out) {                            \
    KILN_DETAIL_FOR_EACH(KILN_DETAIL_FIELD_TYPE, __VA_ARGS__)                                 \
  }                                                                                           \
  static void fields([[maybe_unused]] const T& kiln_value, [[maybe_unused]] auto& kiln_out) { \
    KILN_DETAIL_FOR_EACH(KILN_DETAIL_FIELD, __VA_ARGS__)                                      \
  }                                                                                           \
  static_assert(true)

/// At global scope: kernels see these members of T.
#define KILN_ADAPT(T, ...)       \
  template <>                    \
  struct kiln::adapt<T> {        \
    KILN_FIELDS(T, __VA_ARGS__); \
  }

/// At global scope: kernels see an enum of the same name with these enumerators.
#define KILN_ENUM(E, ...)                                        \
  template <>                                                    \
  struct kiln::detail::EnumNames<E> {                            \
    static constexpr std::string_view kiln_name = #E;            \
    static constexpr std::string_view kiln_names = #__VA_ARGS__; \
    static constexpr auto kiln_values = [] {                     \
      using enum E;                                              \
      return std::array{__VA_ARGS__};                            \
    }();                                                         \
  }

// NOLINTEND(bugprone-macro-parentheses)
