#pragma once

#include <kiln/detail/argument_writer.hpp>
#include <kiln/detail/tokens.hpp>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

/// Forces the small steps of a comparison inline, so that the host's compiler reduces them to a few instructions.
#ifdef __OPTIMIZE__
#define KILN_DETAIL_FOLDED __attribute__((always_inline))
#else
#define KILN_DETAIL_FOLDED
#endif
#define KILN_DETAIL_INLINE KILN_DETAIL_FOLDED inline

// Type and member names don't change between launches, so kiln keeps only a hash of them and compares the values.
// The *baseline* is what it compares with: a series of *segments*, each of which holds some run-time words and then a
// hash of the fixed words that stood among them. The host's compiler turns that hash into a constant if it sees the
// whole segment, so rules end a segment at each loop, branch and call.
namespace kiln::detail {

/// The length and the hash of the segment that is being written or compared.
class Segment {
 public:
  /// A baseline ends in more padding than this, so a comparison needs no bounds check inside a segment.
  static constexpr std::size_t max_words = 62;

  KILN_DETAIL_INLINE void add_fixed(Word word) {
    word = (word ^ word >> 32U) * multiplier;
    word = (word ^ word >> 29U) * multiplier;
    fixed_ = std::rotl(fixed_ * multiplier, 32) + (word ^ word >> 32U);
    empty_ = false;
  }
  /// Addresses aren't known until the program is loaded. They are hashed separately, so that the rest stays constant.
  KILN_DETAIL_INLINE void add_address(Word word) {
    add_fixed(address_mark);
    addresses_ = (addresses_ + word) * multiplier;
  }
  /// Returns the word's place in the segment.
  KILN_DETAIL_INLINE std::size_t add_word(Role role) {
    add_fixed(role == Role::value ? value_mark : structure_mark);
    return words_++;
  }

  [[nodiscard]] KILN_DETAIL_INLINE bool empty() const { return empty_; }
  [[nodiscard]] KILN_DETAIL_INLINE std::size_t words() const { return words_; }
  [[nodiscard]] KILN_DETAIL_INLINE Word hash() const { return fixed_ + addresses_; }

 private:
  static constexpr Word multiplier = 0x9E37'79B9'7F4A'7C15;
  // Hashed in place of each word that is not fixed. No token has these values.
  static constexpr Word address_mark = 0xFF;
  static constexpr Word value_mark = 0xFE;
  static constexpr Word structure_mark = 0xFD;

  Word fixed_ = 0x243F'6A88'85A3'08D3;
  Word addresses_ = 0;
  std::size_t words_ = 0;
  bool empty_ = true;
};

/// Has ArgumentWriter's interface, but compares the arguments with the baseline of an earlier launch. A value that
/// differs is stored and logged. Any other difference is a mismatch, after which the library undoes what was stored.
class ArgumentComparer {
 public:
  KILN_DETAIL_INLINE ArgumentComparer(ArgumentWriter& writer, Word* baseline) : writer_(writer), at_(baseline) {}

  /// Runs `body` from this place in the baseline, and returns where it ended. The comparer's address never leaves
  /// this function, so it can live in registers.
  [[nodiscard, gnu::flatten, gnu::noinline]] static Word* run(ArgumentWriter& writer, Word* baseline,
                                                              const std::invocable<ArgumentComparer&> auto& body) {
    ArgumentComparer comparer(writer, baseline);
    if (!writer.mismatch_) [[likely]]
      body(comparer);
    comparer.end_segment();
    return comparer.at_;
  }
  KILN_DETAIL_INLINE void out_of_line(const std::invocable<ArgumentComparer&> auto& body) {
    end_segment();
    at_ = run(writer_, at_, body);
  }
  KILN_DETAIL_INLINE void end_segment() {
    if (segment_.empty()) return;
    at_ += segment_.words();
    if (*at_++ != segment_.hash()) [[unlikely]]
      at_ = writer_.note_mismatch();
    segment_ = {};
  }

  /// After a mismatch, a rule may skip the rest of its words.
  [[nodiscard]] KILN_DETAIL_INLINE bool has_mismatch() const { return writer_.mismatch_; }

  KILN_DETAIL_INLINE void put(Word fixed) { segment_.add_fixed(fixed); }
  KILN_DETAIL_INLINE void put_constant_address(Word fixed) { segment_.add_address(fixed); }
  KILN_DETAIL_INLINE void put(Role role, Word word) {
    Word* at = next(role);
    if (*at != word) [[unlikely]]
      writer_.change(at, word);
  }
  KILN_DETAIL_INLINE void put_halves(Word fixed, std::uint32_t value) {
    put(fixed);
    Word* at = next(Role::value);
    std::uint32_t known = 0;
    std::memcpy(&known, reinterpret_cast<const std::byte*>(at) + sizeof known, sizeof known);
    if (known != value) [[unlikely]]
      writer_.change(at, fixed | Word{value} << 32U);
  }
  KILN_DETAIL_INLINE void put_bytes(const void* bytes, std::size_t size, Role /*role*/ = Role::value) {
    end_segment();
    at_ = writer_.compare_bytes(at_, bytes, size);
  }
  KILN_DETAIL_INLINE void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
    end_segment();
    at_ = writer_.compare_snapshot(at_, data, count, element_bytes);
  }
  [[nodiscard]] KILN_DETAIL_INLINE std::byte* stage(std::size_t bytes) { return writer_.stage(bytes); }

  /// The arguments are then flattened in full, which meets the fault again and can name the member.
  [[noreturn]] KILN_DETAIL_INLINE void refuse(Fault /*fault*/) { writer_.abandon_comparison(); }
  [[nodiscard]] KILN_DETAIL_INLINE Word kernel() const { return writer_.kernel(); }

  // Only ordinary launches compare, and they retain nothing. The size was checked when the baseline was written.
  template <class T>
  KILN_DETAIL_INLINE void retain(const std::shared_ptr<T>& /*owner*/) {}
  KILN_DETAIL_INLINE void count_elsewhere(std::size_t /*bytes*/) {}

  [[nodiscard]] KILN_DETAIL_INLINE bool put_repeat(Pointee pointee) {
    const Word number = writer_.has_pointees_ ? writer_.number_of(pointee) : 0;
    if (number == 0) return false;
    put(head(Token::repeat));
    put(Role::structure, number);
    return true;
  }
  [[nodiscard]] KILN_DETAIL_INLINE static ArgumentWriter::Start start() { return {}; }
  /// The ArgumentWriter left its answer in the baseline.
  [[nodiscard]] KILN_DETAIL_INLINE bool worth_sharing(ArgumentWriter::Start /*from*/) {
    return *next(Role::structure) != 0;
  }
  KILN_DETAIL_INLINE void remember(Pointee pointee, ArgumentWriter::Start from, std::shared_ptr<const void> owner) {
    writer_.remember(pointee, from, std::move(owner));
  }

 private:
  [[nodiscard]] KILN_DETAIL_INLINE Word* next(Role role) {
    if (segment_.words() == Segment::max_words) end_segment();
    return at_ + segment_.add_word(role);
  }

  ArgumentWriter& writer_;
  Word* at_;  ///< The start of the segment.
  Segment segment_;
};

/// What rules write to.
template <class T>
concept ArgumentSink = std::same_as<T, ArgumentWriter> || std::same_as<T, ArgumentComparer>;

[[nodiscard]] KILN_DETAIL_INLINE Scope deeper(ArgumentSink auto& sink, Scope scope) {
  if (scope.depth >= max_depth) [[unlikely]]
    sink.refuse(Fault::too_deep);
  return {scope.depth + 1, scope.inside};
}

/// Packs up to 8 characters, from `first`. For a literal, shifts give a constant, where a short memcpy would not.
[[nodiscard]] KILN_DETAIL_INLINE Word text_word(std::string_view text, std::size_t first) {
  if (Word word = 0; text.size() >= first + sizeof word) {
    std::memcpy(&word, &text[first], sizeof word);
    return word;
  }
  const auto at = [&](std::size_t i) KILN_DETAIL_FOLDED {
    return first + i < text.size() ? Word{static_cast<unsigned char>(text[first + i])} << (8 * i) : 0;
  };
  return at(0) | at(1) | at(2) | at(3) | at(4) | at(5) | at(6);
}

[[nodiscard]] KILN_DETAIL_INLINE Word text_head(std::string_view text) {
  return text.size() < sizeof(Word) ? head(Token::short_text, text_word(text, 0)) + text.size()
                                    : head(Token::long_text, text.size());
}

/// Writes text that is usually a literal, and then costs a comparison nothing.
KILN_DETAIL_INLINE void put_name(ArgumentSink auto& sink, std::string_view name) {
  sink.put(text_head(name));
  if (name.size() < sizeof(Word)) return;
  // Written out, since the compiler might not unroll a loop, and the hash would not be constant.
  sink.put(text_word(name, 0));
  if (name.size() > 8) sink.put(text_word(name, 8));
  if (name.size() > 16) sink.put(text_word(name, 16));
  for (std::size_t first = 24; first < name.size(); first += sizeof(Word)) sink.put(text_word(name, first));
}

/// Writes text that is made at run time.
KILN_DETAIL_INLINE void put_text(ArgumentSink auto& sink, std::string_view text) {
  sink.put(Role::structure, text_head(text));
  sink.end_segment();
  if (text.size() >= sizeof(Word)) sink.put_bytes(text.data(), text.size(), Role::structure);
}

/// A launch's arguments with their types erased: a reference to a callable that gives them to an ArgumentSink.
class Arguments {
 public:
  template <std::invocable<ArgumentWriter&> Flattener>
  Arguments(const Flattener& flattener) : flattener_(&flattener), calls_(&calls_of<Flattener>) {}

  void write_to(ArgumentWriter& writer) const { calls_->write(flattener_, writer); }
  /// Returns where in the baseline it ended, or null if the callable takes only an ArgumentWriter.
  [[nodiscard]] Word* compare(ArgumentWriter& writer, Word* baseline) const {
    return calls_->compare(flattener_, writer, baseline);
  }

 private:
  struct Calls {
    void (*write)(const void*, ArgumentWriter&);
    Word* (*compare)(const void*, ArgumentWriter&, Word*);
  };
  template <class Flattener>
  static void write_with(const void* flattener, ArgumentWriter& writer) {
    (*static_cast<const Flattener*>(flattener))(writer);
  }
  template <class Flattener>
  static Word* compare_with([[maybe_unused]] const void* flattener, [[maybe_unused]] ArgumentWriter& writer,
                            [[maybe_unused]] Word* baseline) {
    if constexpr (std::invocable<Flattener, ArgumentComparer&>)
      return ArgumentComparer::run(writer, baseline, *static_cast<const Flattener*>(flattener));
    return nullptr;
  }
  template <class Flattener>
  static constexpr Calls calls_of{&write_with<Flattener>, &compare_with<Flattener>};

  const void* flattener_;
  const Calls* calls_;
};

}  // namespace kiln::detail
