#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/export.hpp>

#include <memory>
#include <utility>

namespace kiln {

namespace detail {
/// A finished walk, and a number that no other has.
struct FrozenArguments {
  std::shared_ptr<const ArgumentWriter> walk;
  Word serial = 0;
  std::size_t word_bytes = 0;  ///< What parsing it will cost.
};

[[nodiscard]] KILN_API FrozenArguments freeze(Arguments value);
}  // namespace detail

/// An immutable copy of a value, flattened once. Launches compare it by identity, so its size costs them nothing.
template <class T>
class Frozen {
 public:
  explicit Frozen(T value)
      : value_(std::make_shared<const T>(std::move(value))),
        frozen_(detail::freeze([this](detail::ArgumentWriter& walk) { detail::flatten(walk, *value_, {}); })) {}
  // A handle is never empty, so a move copies.
  Frozen(const Frozen&) = default;
  Frozen& operator=(const Frozen&) = default;
  ~Frozen() = default;

  [[nodiscard]] const T& get() const noexcept { return *value_; }
  [[nodiscard]] const T& operator*() const noexcept { return *value_; }
  [[nodiscard]] const T* operator->() const noexcept { return value_.get(); }

 private:
  friend struct detail::BuiltInRule<Frozen>;

  std::shared_ptr<const T> value_;
  detail::FrozenArguments frozen_;
};

template <class T>
struct detail::BuiltInRule<Frozen<T>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Frozen<T>& value, Scope /*scope*/) {
    sink.count_elsewhere(value.frozen_.word_bytes);
    sink.put(head(Token::frozen));
    sink.put(Role::shaping, address_word(value.frozen_.walk.get()));
    sink.put(Role::shaping, value.frozen_.serial);
    sink.retain(value.frozen_.walk);
  }
  static void describe(ArgumentWriter& walk, Scope scope) { describe_type<T>(walk, scope); }
};

}  // namespace kiln
