#pragma once

#include <kiln/adapt.hpp>
#include <kiln/detail/argument_comparer.hpp>
#include <kiln/detail/leaf.hpp>
#include <kiln/detail/tokens.hpp>

#include <concepts>
#include <string_view>
#include <type_traits>

// A Rule<T> has two functions. `write` gives a value's words to an ArgumentSink. `describe` writes those of the bare
// type, so that an empty vector has an element type. The rules that come from `kiln::adapt` are here, and the rest
// are in standard_rules.hpp.
namespace kiln::detail {

template <class T>
struct BuiltInRule {
  static_assert(!std::same_as<T, T>,
                "kiln: this type T has no adapt rule, so a kernel can't see it. Write KILN_ADAPT(T, members...) at "
                "global scope, or specialise kiln::adapt<T> with `fields` or `convert`. "
                "To pass its bytes to a parameter of the same size, use kiln::raw");
  static void write(ArgumentSink auto& /*sink*/, const T& /*value*/, Scope /*scope*/) {}
  static void describe(ArgumentWriter& /*writer*/, Scope /*scope*/) {}
};

template <class T>
struct Rule : BuiltInRule<T> {};

template <class T>
KILN_DETAIL_INLINE void flatten(ArgumentSink auto& sink, const T& value, Scope scope) {
  Rule<std::remove_cv_t<T>>::write(sink, value, scope);
}

/// As `flatten`, for a caller that is out of line already: an object's members are written without another call.
template <class T>
KILN_DETAIL_INLINE void flatten_inline(ArgumentSink auto& sink, const T& value, Scope scope) {
  if constexpr (requires { Rule<std::remove_cv_t<T>>::is_object; }) {
    Rule<std::remove_cv_t<T>>::write_members(sink, value, scope);
  } else {
    flatten(sink, value, scope);
  }
}

template <class T>
void describe_type(ArgumentWriter& writer, Scope scope) {
  Rule<std::remove_cvref_t<T>>::describe(writer, scope);
}

template <class T>
[[nodiscard]] Word describer_word() {
  const Describer describer = [](ArgumentWriter& writer) { describe_type<T>(writer, {}); };
  return reinterpret_cast<std::uintptr_t>(describer);
}

/// The `out` of `fields`. The names that KILN_ADAPT lists are in the TypeInfo, so they aren't written.
template <ArgumentSink P, bool Listed>
struct FieldWriter {
  P& sink;
  Scope scope;

  template <class T>
  KILN_DETAIL_INLINE void operator()([[maybe_unused]] std::string_view name, const T& value) const {
    if constexpr (!Listed) put_name(sink, name);
    flatten(sink, value, scope);
  }
};

/// An `out` that looks at names and types only.
struct FieldDescriber {
  ArgumentWriter& writer;
  Scope scope;

  template <class T>
  void operator()(std::string_view name, const T& /*value*/) const {
    put_name(writer, name);
    of_type<T>();
  }
  template <class T>
  void of_type() const {
    describe_type<T>(writer, scope);
  }
};

template <class T>
concept HasFields = requires(const T& value, FieldWriter<ArgumentWriter, false>& out) { adapt<T>::fields(value, out); };
template <class T>
concept HasConvert = requires(const T& value) { adapt<T>::convert(value); };
template <class T>
concept Adapted = HasFields<T> || HasConvert<T>;
/// Whether KILN_ADAPT listed the members of T itself. A rule that only inherits from such a rule doesn't count.
template <class T>
concept Listed = std::same_as<typename adapt<T>::KilnListed, T>;

/// KILN_METHODS gives the methods of a rule with `fields`, unless the rule has its own.
template <class T>
concept HasHostMethods = requires { T::kiln_methods(); } && HasFields<T> && !requires { adapt<T>::methods; };

/// The optional texts of a rule. Only constants can stand in a TypeInfo.
template <class T>
struct RuleText {
  [[nodiscard]] static constexpr std::string_view name() {
    if constexpr (requires { adapt<T>::name; }) return adapt<T>::name;
    return {};
  }
  [[nodiscard]] static constexpr std::string_view methods() {
    if constexpr (requires { adapt<T>::methods; }) return adapt<T>::methods;
    if constexpr (HasHostMethods<T>) return T::kiln_methods().text;
    return {};
  }
  [[nodiscard]] static constexpr std::string_view preamble() {
    if constexpr (requires { adapt<T>::preamble; }) return adapt<T>::preamble;
    return {};
  }
  /// It reads the characters, so it compiles as a constant only if they are constants, and not just the views.
  [[nodiscard]] static constexpr bool any() {
    int characters = 0;
    for (const std::string_view text : {name(), methods(), preamble()}) characters |= text.empty() ? 0 : text[0] | 1;
    return characters != 0;
  }
};

template <class T>
concept ConstantText = requires { typename std::bool_constant<RuleText<T>::any()>; };

template <class T>
inline constexpr TypeInfo type_info = [] {
  TypeInfo info{.text_follows = true};
  if constexpr (ConstantText<T>) info = {RuleText<T>::name(), RuleText<T>::methods(), RuleText<T>::preamble()};
  if constexpr (HasHostMethods<T>) info.origin = T::kiln_methods();
  if constexpr (Listed<T>) {
    info.members = adapt<T>::kiln_members;
    info.listed = true;
  }
  return info;
}();

template <class T>
KILN_DETAIL_INLINE void put_type(ArgumentSink auto& sink, Token token) {
  sink.put_constant_address(head(token, address_word(&type_info<T>)));
  if constexpr (!ConstantText<T>) {
    put_text(sink, RuleText<T>::name());
    put_text(sink, RuleText<T>::methods());
    put_text(sink, RuleText<T>::preamble());
  }
}

template <class T>
  requires HasFields<T>
struct Rule<T> {
  static_assert(!HasConvert<T>, "kiln: an adapt rule has `fields` or `convert`, not both");
  static constexpr bool is_object = true;

  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const T& value, Scope scope) {
    if constexpr (Listed<T> && sizeof(T) <= inlined_bytes) {
      write_members(sink, value, scope);
    } else {
      sink.out_of_line([&value, scope](ArgumentSink auto& own)
                           KILN_DETAIL_FOLDED { write_members(own, value, scope); });
    }
  }

  template <ArgumentSink P>
  [[gnu::flatten]] KILN_DETAIL_INLINE static void write_members(P& sink, const T& value, Scope scope) {
    FieldWriter<P, Listed<T>> out{sink, deeper(sink, scope)};
    put_type<T>(sink, Token::object);
    adapt<T>::fields(value, out);
    if constexpr (!Listed<T>) sink.put(head(Token::end));
  }

  static void describe(ArgumentWriter& writer, [[maybe_unused]] Scope scope) {
    if constexpr (Listed<T>) {
      FieldDescriber out{writer, deeper(writer, scope)};
      put_type<T>(writer, Token::object);
      adapt<T>::kiln_member_types(out);
    } else if constexpr (requires { adapt<T>::prototype(); }) {
      describe_sample(writer, adapt<T>::prototype(), scope);
    } else if constexpr (std::default_initializable<T>) {
      writer.try_describe([](ArgumentWriter& trial) { describe_sample(trial, *std::make_unique<T>(), {}); });
    } else {
      writer.put(head(Token::unknown));
    }
  }

 private:
  /// An object up to this size is written inline wherever it is a member.
  static constexpr std::size_t inlined_bytes = 64;

  static void describe_sample(ArgumentWriter& writer, const T& sample, Scope scope) {
    FieldDescriber out{writer, deeper(writer, scope)};
    put_type<T>(writer, Token::object);
    adapt<T>::fields(sample, out);
    writer.put(head(Token::end));
  }
};

template <class T>
  requires(HasConvert<T> && !HasFields<T>)
struct Rule<T> {
  using Result = std::remove_cvref_t<decltype(adapt<T>::convert(std::declval<const T&>()))>;
  static_assert(!std::same_as<Result, T>, "kiln: `convert` must give a value of another type");

  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const T& value, Scope scope) {
    sink.out_of_line([&value, scope](ArgumentSink auto& own) KILN_DETAIL_FOLDED {
      put_rule_text(own);
      flatten_inline(own, adapt<T>::convert(value), scope);
    });
  }

  static void describe(ArgumentWriter& writer, Scope scope) {
    put_rule_text(writer);
    describe_type<Result>(writer, scope);
  }

 private:
  KILN_DETAIL_INLINE static void put_rule_text([[maybe_unused]] ArgumentSink auto& sink) {
    if constexpr (!ConstantText<T> ||
                  !(type_info<T>.name.empty() && type_info<T>.methods.empty() && type_info<T>.preamble.empty())) {
      put_type<T>(sink, Token::converted);
    }
  }
};

}  // namespace kiln::detail
