#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/export.hpp>

#include <memory>
#include <utility>

namespace kiln {

namespace detail {
/// The flattened form of a value, with a serial number that is unique in the process.
struct FrozenArguments {
  std::shared_ptr<const ArgumentWriter> flattened;
  Word serial = 0;
  std::size_t word_bytes = 0;  ///< The size of its words, which counts towards the limit on a closure's size.
};

[[nodiscard]] KILN_API FrozenArguments freeze(Arguments value);
}  // namespace detail

/// An immutable copy of a value. Launches compare it by identity and don't read it, so its size costs them nothing.
template <class T>
class Frozen {
 public:
  /// Takes the value and reads all of it, once.
  explicit Frozen(T value)
      : value_(std::make_shared<const T>(std::move(value))),
        frozen_(detail::freeze([this](detail::ArgumentWriter& writer) { detail::flatten(writer, *value_, {}); })) {}
  Frozen(const Frozen&) = default;             ///< Makes another handle. A move copies too, so a handle is never empty.
  Frozen& operator=(const Frozen&) = default;  ///< Makes this a handle to the other value.
  ~Frozen() = default;                         ///< Drops the handle.

  [[nodiscard]] const T& get() const noexcept { return *value_; }              ///< Returns the value.
  [[nodiscard]] const T& operator*() const noexcept { return *value_; }        ///< Returns the value.
  [[nodiscard]] const T* operator->() const noexcept { return value_.get(); }  ///< Reaches the value's members.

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
    sink.put(Role::structure, address_word(value.frozen_.flattened.get()));
    sink.put(Role::structure, value.frozen_.serial);
    sink.retain(value.frozen_.flattened);
  }
  static void describe(ArgumentWriter& writer, Scope scope) { describe_type<T>(writer, scope); }
};

}  // namespace kiln
