#pragma once

#include <kiln/detail/for_each_macro.hpp>

#include <array>
#include <string_view>

namespace kiln {

/// The rule that says what a kernel sees of a host type. A specialisation defines one of these two functions:
///
///     static void fields(const T& value, auto& out);  // Calls out("name", member) for each member.
///     static auto convert(const T& value);            // Returns another value, which the kernel sees instead.
///
/// They run at least once for each launch, so they should have no side effects. A rule may add the string views
/// `methods` (source of the kernel's member functions), `preamble` (source that those need) and `name` (what `kiln::is`
/// tests), and `static T prototype()`, a sample that gives the element type of an empty vector.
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

/// Defines `fields` for the listed members of T. Write it inside a kiln::adapt that has more, such as `methods`.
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

/// Lets kernels see the listed members of T, under the same names. Write it at global scope.
#define KILN_ADAPT(T, ...)       \
  template <>                    \
  struct kiln::adapt<T> {        \
    KILN_FIELDS(T, __VA_ARGS__); \
  }

/// Gives kernels an enum with the name of E and the listed enumerators. Write it at global scope.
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
