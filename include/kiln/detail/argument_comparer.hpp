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

/// For the small steps of a skim, which must fold to a few comparisons.
#ifdef __OPTIMIZE__
#define KILN_DETAIL_FOLDED __attribute__((always_inline))
#else
#define KILN_DETAIL_FOLDED
#endif
#define KILN_DETAIL_INLINE KILN_DETAIL_FOLDED inline

// Most words of a stream are fixed by the code that writes them. Its *gist* leaves those out: it is a row of
// stretches, each of which has the other words and then a digest of the fixed ones. The host's compiler works out a
// digest wherever it sees a whole stretch, so rules end one at each loop, branch and call.
namespace kiln::detail {

class Segment {
 public:
  /// A gist is followed by more than this many words that are no digest, so only digests need a check of bounds.
  static constexpr std::size_t max_words = 62;

  KILN_DETAIL_INLINE void add_fixed(Word word) {
    word = (word ^ word >> 32U) * multiplier;
    word = (word ^ word >> 29U) * multiplier;
    fixed_ = std::rotl(fixed_ * multiplier, 32) + (word ^ word >> 32U);
    blank_ = false;
  }
  /// Addresses aren't known until the program is loaded. Kept apart, they don't stop the rest from folding.
  KILN_DETAIL_INLINE void add_linked(Word word) {
    add_fixed(linked_mark);
    linked_ = (linked_ + word) * multiplier;
  }
  /// Returns the word's place in the stretch.
  KILN_DETAIL_INLINE std::size_t add_word(Role role) {
    add_fixed(role == Role::value ? value_mark : shaping_mark);
    return words_++;
  }

  [[nodiscard]] KILN_DETAIL_INLINE bool blank() const { return blank_; }
  [[nodiscard]] KILN_DETAIL_INLINE std::size_t words() const { return words_; }
  [[nodiscard]] KILN_DETAIL_INLINE Word digest() const { return fixed_ + linked_; }

 private:
  static constexpr Word multiplier = 0x9E37'79B9'7F4A'7C15;
  // These stand among the fixed words for the others. No token is like them.
  static constexpr Word linked_mark = 0xFF;
  static constexpr Word value_mark = 0xFE;
  static constexpr Word shaping_mark = 0xFD;

  Word fixed_ = 0x243F'6A88'85A3'08D3;
  Word linked_ = 0;
  std::size_t words_ = 0;
  bool blank_ = true;
};

/// Stands in for a ArgumentWriter, and compares the arguments with the gist of an earlier one. A value that differs is
/// written to the gist and the stream, and noted. If anything else differs the skim is lost, and undone.
class ArgumentComparer {
 public:
  KILN_DETAIL_INLINE ArgumentComparer(ArgumentWriter& walk, Word* baseline) : walk_(walk), at_(baseline) {}

  /// Runs `body` from this place in the gist, and returns where it ended. No pointer to the ArgumentComparer leaves the
  /// function, so it lives in registers.
  [[nodiscard, gnu::flatten, gnu::noinline]] static Word* run(ArgumentWriter& walk, Word* baseline,
                                                              const std::invocable<ArgumentComparer&> auto& body) {
    ArgumentComparer skim(walk, baseline);
    if (!walk.lost_) [[likely]]
      body(skim);
    skim.end_segment();
    return skim.at_;
  }
  KILN_DETAIL_INLINE void apart(const std::invocable<ArgumentComparer&> auto& body) {
    end_segment();
    at_ = run(walk_, at_, body);
  }
  KILN_DETAIL_INLINE void end_segment() {
    if (segment_.blank()) return;
    at_ += segment_.words();
    if (*at_++ != segment_.digest()) [[unlikely]]
      at_ = walk_.lose_track();
    segment_ = {};
  }

  /// Then nothing more that is put matters.
  [[nodiscard]] KILN_DETAIL_INLINE bool is_lost() const { return walk_.lost_; }

  KILN_DETAIL_INLINE void put(Word fixed) { segment_.add_fixed(fixed); }
  KILN_DETAIL_INLINE void put_linked(Word fixed) { segment_.add_linked(fixed); }
  KILN_DETAIL_INLINE void put(Role role, Word word) {
    Word* at = next(role);
    if (*at != word) [[unlikely]]
      walk_.change(at, word);
  }
  KILN_DETAIL_INLINE void put_halves(Word fixed, std::uint32_t value) {
    put(fixed);
    Word* at = next(Role::value);
    std::uint32_t known = 0;
    std::memcpy(&known, reinterpret_cast<const std::byte*>(at) + sizeof known, sizeof known);
    if (known != value) [[unlikely]]
      walk_.change(at, fixed | Word{value} << 32U);
  }
  KILN_DETAIL_INLINE void put_bytes(const void* bytes, std::size_t size, Role /*role*/ = Role::value) {
    end_segment();
    at_ = walk_.skim_bytes(at_, bytes, size);
  }
  KILN_DETAIL_INLINE void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
    end_segment();
    at_ = walk_.skim_snapshot(at_, data, count, element_bytes);
  }
  [[nodiscard]] KILN_DETAIL_INLINE std::byte* stage(std::size_t bytes) { return walk_.stage(bytes); }

  /// The ArgumentWriter that follows meets the fault again, and knows the path to it.
  [[noreturn]] KILN_DETAIL_INLINE void refuse(Fault /*fault*/) { walk_.abandon_skim(); }
  [[nodiscard]] KILN_DETAIL_INLINE Word kernel() const { return walk_.kernel(); }

  // What is skimmed retains nothing, and has the size of a walk that was accepted.
  template <class T>
  KILN_DETAIL_INLINE void retain(const std::shared_ptr<T>& /*owner*/) {}
  KILN_DETAIL_INLINE void count_elsewhere(std::size_t /*bytes*/) {}

  [[nodiscard]] KILN_DETAIL_INLINE bool put_repeat(Pointee pointee) {
    const Word number = walk_.has_shared_ ? walk_.number_of(pointee) : 0;
    if (number == 0) return false;
    put(head(Token::repeat));
    put(Role::shaping, number);
    return true;
  }
  [[nodiscard]] KILN_DETAIL_INLINE static ArgumentWriter::Start start() { return {}; }
  /// The ArgumentWriter left its answer in the gist.
  [[nodiscard]] KILN_DETAIL_INLINE bool worth_sharing(ArgumentWriter::Start /*from*/) {
    return *next(Role::shaping) != 0;
  }
  KILN_DETAIL_INLINE void remember(Pointee pointee, ArgumentWriter::Start from, std::shared_ptr<const void> owner) {
    walk_.remember(pointee, from, std::move(owner));
  }

 private:
  [[nodiscard]] KILN_DETAIL_INLINE Word* next(Role role) {
    if (segment_.words() == Segment::max_words) end_segment();
    return at_ + segment_.add_word(role);
  }

  ArgumentWriter& walk_;
  Word* at_;  ///< The start of the stretch.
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

/// Up to 8 characters, from `first`. Shifts fold to a constant for a literal, where a short memcpy would use the stack.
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

/// Text that is usually a literal, and then costs a skim nothing.
KILN_DETAIL_INLINE void put_name(ArgumentSink auto& sink, std::string_view name) {
  sink.put(text_head(name));
  if (name.size() < sizeof(Word)) return;
  // A loop might not be unrolled, and so not fold.
  sink.put(text_word(name, 0));
  if (name.size() > 8) sink.put(text_word(name, 8));
  if (name.size() > 16) sink.put(text_word(name, 16));
  for (std::size_t first = 24; first < name.size(); first += sizeof(Word)) sink.put(text_word(name, first));
}

/// Text that is made at run time.
KILN_DETAIL_INLINE void put_text(ArgumentSink auto& sink, std::string_view text) {
  sink.put(Role::shaping, text_head(text));
  sink.end_segment();
  if (text.size() >= sizeof(Word)) sink.put_bytes(text.data(), text.size(), Role::shaping);
}

/// A reference to a callable that walks some values, and that may be able to skim them.
class Arguments {
 public:
  template <std::invocable<ArgumentWriter&> Flattener>
  Arguments(const Flattener& flattener) : walker_(&flattener), calls_(&calls_of<Flattener>) {}

  void write_to(ArgumentWriter& walk) const { calls_->write(walker_, walk); }
  /// Returns where in the gist it ended, or null if it can't skim.
  [[nodiscard]] Word* skim(ArgumentWriter& walk, Word* baseline) const { return calls_->skim(walker_, walk, baseline); }

 private:
  struct Calls {
    void (*write)(const void*, ArgumentWriter&);
    Word* (*skim)(const void*, ArgumentWriter&, Word*);
  };
  template <class Flattener>
  static void write_with(const void* flattener, ArgumentWriter& walk) {
    (*static_cast<const Flattener*>(flattener))(walk);
  }
  template <class Flattener>
  static Word* skim_with([[maybe_unused]] const void* flattener, [[maybe_unused]] ArgumentWriter& walk,
                         [[maybe_unused]] Word* baseline) {
    if constexpr (std::invocable<Flattener, ArgumentComparer&>)
      return ArgumentComparer::run(walk, baseline, *static_cast<const Flattener*>(flattener));
    return nullptr;
  }
  template <class Flattener>
  static constexpr Calls calls_of{&write_with<Flattener>, &skim_with<Flattener>};

  const void* walker_;
  const Calls* calls_;
};

}  // namespace kiln::detail
