#pragma once

#include <kiln/annotations.hpp>
#include <kiln/buffer.hpp>
#include <kiln/detail/leaf.hpp>
#include <kiln/detail/rule.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// The rules for the language's, the standard library's and kiln's own types. A user's `adapt` wins over any of them.
namespace kiln::detail {

template <Leaf T>
struct BuiltInRule<T> {
  KILN_DETAIL_INLINE static void write(Walk& walk, const T& value, Scope /*scope*/) { put_scalar(walk, value); }
  /// If it is folded, 1 is the value least likely to upset a kernel: it can size an array, and divide.
  static void describe(Walk& walk, Scope /*scope*/) {
    if constexpr (NamedEnum<T>) {
      put_scalar(walk, EnumNames<T>::kiln_values[0]);
    } else if constexpr (SharedStruct<T>) {
      put_scalar(walk, std::bit_cast<T>(std::array<std::byte, sizeof(T)>{}));
    } else if constexpr (std::is_enum_v<T>) {
      put_scalar(walk, T{});
    } else {
      put_scalar(walk, static_cast<T>(1));
    }
  }
};

template <class T>
struct BuiltInRule<T*> {
  KILN_DETAIL_INLINE static void write(Walk& walk, T* pointer, Scope /*scope*/) {
    put_address<T>(walk, Token::pointer, 0, address_word(pointer));
  }
  static void describe(Walk& walk, Scope scope) { write(walk, nullptr, scope); }
};

template <class T>
struct BuiltInRule<DeviceSpan<T>> {
  KILN_DETAIL_INLINE static void write(Walk& walk, const DeviceSpan<T>& span, Scope /*scope*/) {
    put_address<T>(walk, Token::span, 0, address_word(span.data()), Word{span.size()});
  }
  static void describe(Walk& walk, Scope scope) { write(walk, {}, scope); }
};

template <class T>
struct BuiltInRule<Buffer<T>> {
  KILN_DETAIL_INLINE static void write(Walk& walk, const Buffer<T>& buffer, Scope /*scope*/) {
    put_address<T>(walk, Token::span, Word{BufferAccess::domain(buffer)} << 32U, address_word(buffer.data()),
                   Word{buffer.size()});
    if (walk.retaining()) [[unlikely]]
      walk.retain(BufferAccess::owner(buffer));
  }
  static void describe(Walk& walk, Scope scope) { write(walk, {}, scope); }
};

/// Contiguous host data. Leaves travel as a table of bytes, and anything else element by element.
template <class Element, std::size_t Length>
struct ArrayRule {
  using T = std::remove_cv_t<Element>;
  static constexpr Word flags = Length == std::dynamic_extent ? 0 : flag::fixed_length;

  static void write(Walk& walk, std::span<const T> elements, [[maybe_unused]] Scope scope) {
    if constexpr (Leaf<T> && !Adapted<T>) {
      put_table(walk, elements.data(), elements.size(), flags);
    } else {
      const Scope inner = begin_sequence(walk, elements.size(), scope);
      for (const T& element : elements) flatten(walk, element, inner);
    }
  }

  static void describe(Walk& walk, [[maybe_unused]] Scope scope) {
    constexpr std::size_t count = Length == std::dynamic_extent ? 0 : Length;
    if constexpr (Leaf<T> && !Adapted<T>) {
      put_leaf<T>(walk, Token::small_table, flags, Word{count});
      const std::vector<std::byte> zeros(count * sizeof(T));
      walk.put_bytes(zeros.data(), zeros.size());
    } else {
      const Scope inner = begin_sequence(walk, count, scope);
      for (std::size_t i = 0; i != count; ++i) describe_type<T>(walk, inner);
    }
  }

 private:
  [[nodiscard]] static Scope begin_sequence(Walk& walk, std::size_t count, Scope scope) {
    if (count > max_closure_bytes / sizeof(Word)) walk.refuse(Fault::too_large);
    const Scope inner = walk.deeper(scope);
    walk.put(head(Token::sequence) | flags, Word{count});
    if (count == 0) walk.put(describer_word<T>());
    return inner;
  }
};

template <class T, std::size_t N>
struct BuiltInRule<T[N]> : ArrayRule<T, N> {};
template <class T, std::size_t N>
struct BuiltInRule<std::array<T, N>> : ArrayRule<T, N> {};
template <class T, std::size_t N>
struct BuiltInRule<std::span<T, N>> : ArrayRule<T, N> {};
template <class T, class Allocator>
struct BuiltInRule<std::vector<T, Allocator>> : ArrayRule<T, std::dynamic_extent> {};

template <class Allocator>
struct BuiltInRule<std::vector<bool, Allocator>> : ArrayRule<bool, std::dynamic_extent> {
  static void write(Walk& walk, const std::vector<bool, Allocator>& bits, Scope /*scope*/) {
    if (bits.size() > max_closure_bytes) walk.refuse(Fault::too_large);
    put_leaf<bool>(walk, Token::small_table, 0, Word{bits.size()});
    Word* words = walk.claim(words_for(bits.size()));
    std::memset(words, 0, words_for(bits.size()) * sizeof(Word));
    for (std::size_t i = 0; i < bits.size(); ++i) reinterpret_cast<unsigned char*>(words)[i] = bits[i] ? 1 : 0;
  }
};

template <Word Flags, class... Parts>
struct TupleRule {
  static constexpr Word first = head(Token::tuple) | Flags | Word{sizeof...(Parts)} << 32U;

  static void write(Walk& walk, const auto& tuple, Scope scope) {
    [[maybe_unused]] const Scope inner = walk.deeper(scope);
    walk.put(first);
    std::apply([&](const auto&... parts) { (flatten(walk, parts, inner), ...); }, tuple);
  }
  static void describe(Walk& walk, Scope scope) {
    [[maybe_unused]] const Scope inner = walk.deeper(scope);
    walk.put(first);
    (describe_type<Parts>(walk, inner), ...);
  }
};

template <class... Parts>
struct BuiltInRule<std::tuple<Parts...>> : TupleRule<0, Parts...> {};
template <class First, class Second>
struct BuiltInRule<std::pair<First, Second>> : TupleRule<flag::pair, First, Second> {};

template <>
struct BuiltInRule<std::monostate> : TupleRule<0> {
  static void write(Walk& walk, std::monostate /*value*/, Scope scope) { describe(walk, scope); }
};

template <class T>
struct BuiltInRule<std::optional<T>> {
  static void write(Walk& walk, const std::optional<T>& optional, Scope scope) {
    if (!optional) return describe(walk, scope);
    walk.put(head(Token::optional, 1));
    flatten(walk, *optional, scope);
  }
  static void describe(Walk& walk, Scope /*scope*/) { walk.put(head(Token::optional, 0), describer_word<T>()); }
};

template <class First, class... Others>
struct BuiltInRule<std::variant<First, Others...>> {
  static void write(Walk& walk, const std::variant<First, Others...>& variant, Scope scope) {
    if (variant.valueless_by_exception()) walk.refuse(Fault::valueless_variant);
    walk.put(head(Token::variant, variant.index()));
    std::visit([&](const auto& held) { flatten(walk, held, scope); }, variant);
  }
  static void describe(Walk& walk, Scope scope) {
    walk.put(head(Token::variant, 0));
    describe_type<First>(walk, scope);
  }
};

template <class T>
inline char type_tag = 0;

template <class T>
struct PointeeRule {
  [[nodiscard]] static Pointee identify(const T* object) { return {object, &type_tag<std::remove_cv_t<T>>}; }

  static void follow(Walk& walk, const T* object, Scope scope) {
    if (object == nullptr) walk.refuse(Fault::null_pointer);
    const Scope::Link link{identify(object), scope.inside};
    // Rules can lead from pointer to pointer with no object between, so these count towards the depth too.
    int chained = 0;
    for (const Scope::Link* outer = scope.inside; outer != nullptr; outer = outer->outer) {
      if (++chained > 2 * max_depth) walk.refuse(Fault::too_deep);
      if (outer->pointee == link.pointee) walk.refuse(Fault::cycle);
    }
    flatten(walk, *object, {scope.depth, &link});
  }
  static void describe(Walk& walk, Scope scope) { describe_type<T>(walk, scope); }
};

template <class T>
struct BuiltInRule<std::reference_wrapper<T>> : PointeeRule<T> {
  static void write(Walk& walk, std::reference_wrapper<T> reference, Scope scope) {
    PointeeRule<T>::follow(walk, std::addressof(reference.get()), scope);
  }
};

template <class T, class Deleter>
  requires(!std::is_array_v<T>)
struct BuiltInRule<std::unique_ptr<T, Deleter>> : PointeeRule<T> {
  static void write(Walk& walk, const std::unique_ptr<T, Deleter>& pointer, Scope scope) {
    PointeeRule<T>::follow(walk, pointer.get(), scope);
  }
};

template <class T>
  requires(!std::is_array_v<T>)
struct BuiltInRule<std::shared_ptr<T>> : PointeeRule<T> {
  static void write(Walk& walk, const std::shared_ptr<T>& pointer, Scope scope) {
    const Pointee pointee = PointeeRule<T>::identify(pointer.get());
    if (walk.put_repeat(pointee)) return;
    const Walk::Start start = walk.start();
    walk.put(head(Token::pointee));
    PointeeRule<T>::follow(walk, pointer.get(), scope);
    if (walk.start().bytes - start.bytes >= Walk::worth_sharing_bytes) walk.remember(pointee, start, pointer);
  }
};

template <Mark What, class T>
struct BuiltInRule<Annotated<What, T>> {
  static constexpr Token token = What == Mark::fold ? Token::fold : What == Mark::place ? Token::place : Token::dynamic;

  KILN_DETAIL_INLINE static void write(Walk& walk, const Annotated<What, T>& annotated, Scope scope) {
    walk.put(head(token, What == Mark::place ? static_cast<Word>(annotated.space) : 0));
    flatten(walk, annotated.value, scope);
  }
  /// Without a value there is nothing to place.
  static void describe(Walk& walk, Scope scope) {
    if constexpr (What != Mark::place) walk.put(head(token));
    describe_type<T>(walk, scope);
  }
};

}  // namespace kiln::detail
