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

/// Remembers the kernel that first launched with a scratch array. Copies of the array remember it too.
class ScratchOwner {
 public:
  ScratchOwner() = default;
  ScratchOwner(const ScratchOwner& other) noexcept : kernel_(other.kernel_.load(std::memory_order_relaxed)) {}
  ScratchOwner& operator=(const ScratchOwner& other) noexcept {
    if (this != &other) kernel_ = other.kernel_.load(std::memory_order_relaxed);
    return *this;
  }
  ~ScratchOwner() = default;

  /// Claims the array for `kernel`, and returns false if another has it. 0 means no launch, and claims nothing.
  [[nodiscard]] bool admits(Word kernel) const {
    Word known = kernel_.load(std::memory_order_relaxed);
    return kernel == 0 || known == kernel || kernel_.compare_exchange_strong(known = 0, kernel) || known == kernel;
  }

 private:
  mutable std::atomic<Word> kernel_ = 0;
};

}  // namespace detail

/// An extent of a private array is an integer, or fold() of one.
template <class T>
concept PrivateExtent = std::convertible_to<T, detail::Length>;

/// A request for a work array that is private to each iteration, as returned by scratch(). It holds no memory. Only the
/// first kernel that launches with it may use it, unless for_any_kernel() says otherwise.
template <class T, std::size_t Rank = 1>
class Scratch {
 public:
  Scratch() = default;  ///< Asks for an array with no elements.
  explicit Scratch(const std::array<detail::Length, Rank>& extents) : extents_(extents) {}  ///< Only kiln calls this.

  /// Returns a request for an array that starts as zeros in every iteration.
  [[nodiscard]] Scratch zeroed() const { return with(detail::flag::zeroed); }
  /// Returns a request for one array for each block of a grid(), and not for each thread.
  [[nodiscard]] Scratch per_block() const { return with(detail::flag::per_block); }
  /// Returns a request that several kernels may take. None of them sees what another wrote.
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
  detail::ScratchOwner owner_;
};

/// Asks for an array of these extents in each iteration; the first varies fastest. Its elements start unspecified.
template <class T, PrivateExtent... Extents>
[[nodiscard]] Scratch<T, sizeof...(Extents)> scratch(Extents... extents) {
  static_assert(sizeof...(Extents) >= 1, "kiln::scratch takes one or more extents");
  static_assert(detail::Leaf<T> && !std::is_void_v<T>,
                "kiln::scratch holds numbers, enums, std::complex and the structs of KILN_SHARED, none of them const");
  return Scratch<T, sizeof...(Extents)>({detail::Length(extents)...});
}

/// A Buffer or a DeviceSpan that is cut into one slice for each iteration, as returned by slices().
template <class Memory>
struct Slices {
  Memory memory;          ///< Holds all of the slices, end to end.
  detail::Length length;  ///< Counts the elements of one slice.
};

/// Gives iteration `i` the `length` elements from `i * length`. Iterations count from the range's first, with the first
/// dimension fastest. The launch throws if the buffer is too small.
template <class T>
[[nodiscard]] Slices<Buffer<T>> slices(Buffer<T> buffer, PrivateExtent auto length) {
  return {std::move(buffer), length};
}
/// Cuts memory that the host owns into slices, in the same way as a Buffer.
template <class T>
[[nodiscard]] Slices<DeviceSpan<T>> slices(DeviceSpan<T> span, PrivateExtent auto length) {
  return {span, length};
}

template <class T, std::size_t Rank>
struct detail::BuiltInRule<Scratch<T, Rank>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Scratch<T, Rank>& scratch, Scope scope) {
    if (!scratch.any_kernel_ && !scratch.owner_.admits(sink.kernel())) sink.refuse(Fault::scratch_taken);
    (void)deeper(sink, scope);
    sink.put(Role::structure, head(Token::tuple) | flag::scratch | scratch.flags_ | Word{Rank + 1} << 32U);
    put_address<T>(sink, Token::pointer, nullptr);
    for (const Length& extent : scratch.extents_) extent.write_to(sink);
  }
  static void describe(ArgumentWriter& writer, Scope scope) { write(writer, {}, scope); }
};

template <class Memory>
struct detail::BuiltInRule<Slices<Memory>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Slices<Memory>& slices, Scope scope) {
    const Scope inner = deeper(sink, scope);
    sink.put(head(Token::tuple) | flag::slices | Word{2} << 32U);
    BuiltInRule<Memory>::write(sink, slices.memory, inner);
    slices.length.write_to(sink);
  }
  static void describe(ArgumentWriter& writer, Scope scope) { write(writer, {}, scope); }
};

}  // namespace kiln
