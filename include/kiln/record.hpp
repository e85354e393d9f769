#pragma once

#include <kiln/annotations.hpp>
#include <kiln/detail/standard_rules.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {

/// A struct whose members are chosen at run time. Kernels see them by name, and through `kiln::for_each`.
class Record {
 public:
  /// Adds a member. It copies the value, even one inside an annotation such as fold(); `std::cref` keeps a reference.
  /// The name must be an identifier that this record doesn't have yet, or else the launch throws.
  template <class T>
  Record& add(std::string name, T&& value) & {
    using Owned = decltype(owned(std::forward<T>(value)));
    members_.push_back({std::move(name),
                        std::make_shared<const Owned>(owned(std::forward<T>(value))),
                        {&write_held<Owned, detail::ArgumentWriter>, &write_held<Owned, detail::ArgumentComparer>}});
    return *this;
  }

  /// Adds a member to a temporary, which stays one, so that `fold(Record().add(...))` holds it by value.
  template <class T>
  Record&& add(std::string name, T&& value) && {
    return std::move(add(std::move(name), std::forward<T>(value)));
  }

  /// Sets the name that `kiln::is` tests in a kernel.
  Record& name(std::string text) & { return set(name_, std::move(text)); }
  /// Sets the source of the member functions that kernels can call.
  Record& methods(std::string source) & { return set(methods_, std::move(source)); }
  /// Sets the source of helpers and includes that the methods need.
  Record& preamble(std::string source) & { return set(preamble_, std::move(source)); }
  Record&& name(std::string text) && { return std::move(name(std::move(text))); }  ///< Names a temporary.
  /// Sets the methods of a temporary.
  Record&& methods(std::string source) && { return std::move(methods(std::move(source))); }
  /// Sets the preamble of a temporary.
  Record&& preamble(std::string source) && { return std::move(preamble(std::move(source))); }

  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }  ///< Counts the members.

 private:
  friend struct detail::BuiltInRule<Record>;

  template <detail::ArgumentSink Sink>
  using WriteFunction = void (*)(Sink&, const void*, detail::Scope);
  struct Member {
    std::string name;
    std::shared_ptr<const void> value;
    std::tuple<WriteFunction<detail::ArgumentWriter>, WriteFunction<detail::ArgumentComparer>> write;
  };

  template <class T, detail::ArgumentSink Sink>
  static void write_held(Sink& sink, const void* held, detail::Scope scope) {
    sink.out_of_line([held, scope](detail::ArgumentSink auto& own)
                         KILN_DETAIL_FOLDED { detail::flatten_inline(own, *static_cast<const T*>(held), scope); });
  }

  template <class T>
  [[nodiscard]] static auto owned(T&& value) {
    if constexpr (std::is_array_v<std::remove_cvref_t<T>>) {
      return std::to_array(value);
    } else if constexpr (requires { owned_annotation(value); }) {
      return owned_annotation(value);
    } else {
      return std::forward<T>(value);
    }
  }
  template <detail::Mark What, class T>
  [[nodiscard]] static auto owned_annotation(const Annotated<What, T>& annotated) {
    return Annotated<What, decltype(owned(annotated.value))>{owned(annotated.value), annotated.space};
  }

  Record& set(std::string& text, std::string value) {
    text = std::move(value);
    return *this;
  }

  std::vector<Member> members_;
  std::string name_;
  std::string methods_;
  std::string preamble_;
};

template <>
struct detail::BuiltInRule<Record> {
  static constexpr TypeInfo info{.text_follows = true, .indexable = true};

  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Record& record, Scope scope) {
    sink.out_of_line([&record, scope]<ArgumentSink Sink>(Sink& own) {
      const Scope inner = deeper(own, scope);
      own.put_constant_address(head(Token::object, address_word(&info)));
      for (const std::string* text : {&record.name_, &record.methods_, &record.preamble_}) put_text(own, *text);
      for (const Record::Member& member : record.members_) {
        put_text(own, member.name);
        std::get<Record::WriteFunction<Sink>>(member.write)(own, member.value.get(), inner);
      }
      own.put(head(Token::end));
    });
  }
  static void describe(ArgumentWriter& writer, Scope /*scope*/) { writer.put(head(Token::unknown)); }
};

}  // namespace kiln
