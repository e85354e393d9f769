#pragma once

#include <kiln/annotations.hpp>
#include <kiln/buffer.hpp>
#include <kiln/detail/standard_rules.hpp>
#include <kiln/range.hpp>

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace kiln {

namespace detail {

/// One extent of a private array.
struct Length {
  index count = 0;
  bool folded = false;

  Length() = default;
  Length(std::integral auto value) : count(static_cast<index>(value)) {}
  template <std::integral T>
  Length(Annotated<Mark::fold, T> value) : count(static_cast<index>(value.value)), folded(true) {}

  KILN_DETAIL_INLINE void write_to(ArgumentSink auto& sink) const {
    if (folded) sink.put(head(Token::fold));
    sink.end_segment();
    put_scalar(sink, count);
  }
};

/// The kernel that first took a scratch array, which its copies remember too.
class Taker {
 public:
  Taker() = default;
  Taker(const Taker& other) noexcept : kernel_(other.kernel_.load(std::memory_order_relaxed)) {}
  Taker& operator=(const Taker& other) noexcept {
    if (this != &other) kernel_ = other.kernel_.load(std::memory_order_relaxed);
    return *this;
  }
  ~Taker() = default;

  /// False if another kernel has it. 0 stands for a walk that launches nothing.
  [[nodiscard]] bool admits(Word kernel) const {
    Word known = kernel_.load(std::memory_order_relaxed);
    return kernel == 0 || known == kernel || kernel_.compare_exchange_strong(known = 0, kernel) || known == kernel;
  }

 private:
  mutable std::atomic<Word> kernel_ = 0;
};

}  // namespace detail

/// An integer, or `kiln::fold` of one.
template <class T>
concept PrivateExtent = std::convertible_to<T, detail::Length>;

/// A request for an array that is private to each iteration. Made by `scratch`. It holds no memory.
template <class T, std::size_t Rank = 1>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(const std::array<detail::Length, Rank>& extents) : extents_(extents) {}

  /// Starts as zeros in every iteration.
  [[nodiscard]] Scratch zeroed() const { return with(detail::flag::zeroed); }
  /// One array for each block of a `kiln::grid`, not for each thread.
  [[nodiscard]] Scratch per_block() const { return with(detail::flag::per_block); }
  /// Lets several kernels take it, as part of a closure that they share. None sees what another wrote.
  [[nodiscard]] Scratch for_any_kernel() const {
    Scratch result = *this;
    result.any_kernel_ = true;
    return result;
  }

 private:
  friend struct detail::BuiltInRule<Scratch>;

  [[nodiscard]] Scratch with(detail::Word flag) const {
    Scratch result = *this;
    result.flags_ |= flag;
    return result;
  }

  std::array<detail::Length, Rank> extents_{};
  detail::Word flags_ = 0;
  bool any_kernel_ = false;
  detail::Taker taker_;
};

/// An array with these extents for each iteration; the first varies fastest.
template <class T, PrivateExtent... Extents>
[[nodiscard]] Scratch<T, sizeof...(Extents)> scratch(Extents... extents) {
  static_assert(sizeof...(Extents) >= 1, "kiln::scratch takes one or more extents");
  static_assert(detail::Leaf<T> && !std::is_void_v<T>,
                "kiln::scratch holds numbers, enums, std::complex and the structs of KILN_SHARED, none of them const");
  return Scratch<T, sizeof...(Extents)>({detail::Length(extents)...});
}

/// A Buffer or a DeviceSpan, cut into one slice for each iteration. Made by `slices`.
template <class Memory>
struct Slices {
  Memory memory;
  detail::Length length;
};

/// Iteration `i`, counted from the range's first with the first dimension fastest, gets the elements from `i * length`.
template <class T>
[[nodiscard]] Slices<Buffer<T>> slices(Buffer<T> buffer, PrivateExtent auto length) {
  return {std::move(buffer), length};
}
template <class T>
[[nodiscard]] Slices<DeviceSpan<T>> slices(DeviceSpan<T> span, PrivateExtent auto length) {
  return {span, length};
}

template <class T, std::size_t Rank>
struct detail::BuiltInRule<Scratch<T, Rank>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Scratch<T, Rank>& scratch, Scope scope) {
    if (!scratch.any_kernel_ && !scratch.taker_.admits(sink.kernel())) sink.refuse(Fault::shared_scratch);
    (void)deeper(sink, scope);
    sink.put(Role::shaping, head(Token::tuple) | flag::scratch | scratch.flags_ | Word{Rank + 1} << 32U);
    put_address<T>(sink, Token::pointer, nullptr);
    for (const Length& extent : scratch.extents_) extent.write_to(sink);
  }
  static void describe(ArgumentWriter& walk, Scope scope) { write(walk, {}, scope); }
};

template <class Memory>
struct detail::BuiltInRule<Slices<Memory>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Slices<Memory>& slices, Scope scope) {
    const Scope inner = deeper(sink, scope);
    sink.put(head(Token::tuple) | flag::slices | Word{2} << 32U);
    BuiltInRule<Memory>::write(sink, slices.memory, inner);
    slices.length.write_to(sink);
  }
  static void describe(ArgumentWriter& walk, Scope scope) { write(walk, {}, scope); }
};

}  // namespace kiln
