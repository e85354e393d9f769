#pragma once

#include <kiln/detail/tokens.hpp>
#include <kiln/detail/walk.hpp>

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

class Stretch {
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

/// Stands in for a Walk, and compares the arguments with the gist of an earlier one. A value that differs is written
/// to the gist and the stream, and noted. If anything else differs the skim is lost, and undone.
class Skim {
 public:
  KILN_DETAIL_INLINE Skim(Walk& walk, Word* gist) : walk_(walk), at_(gist) {}

  /// Runs `body` from this place in the gist, and returns where it ended. No pointer to the Skim leaves the function,
  /// so it lives in registers.
  [[nodiscard, gnu::flatten, gnu::noinline]] static Word* run(Walk& walk, Word* gist,
                                                              const std::invocable<Skim&> auto& body) {
    Skim skim(walk, gist);
    if (!walk.lost_) [[likely]]
      body(skim);
    skim.end_stretch();
    return skim.at_;
  }
  KILN_DETAIL_INLINE void apart(const std::invocable<Skim&> auto& body) {
    end_stretch();
    at_ = run(walk_, at_, body);
  }
  KILN_DETAIL_INLINE void end_stretch() {
    if (stretch_.blank()) return;
    at_ += stretch_.words();
    if (*at_++ != stretch_.digest()) [[unlikely]]
      at_ = walk_.lose_track();
    stretch_ = {};
  }

  /// Then nothing more that is put matters.
  [[nodiscard]] KILN_DETAIL_INLINE bool is_lost() const { return walk_.lost_; }

  KILN_DETAIL_INLINE void put(Word fixed) { stretch_.add_fixed(fixed); }
  KILN_DETAIL_INLINE void put_linked(Word fixed) { stretch_.add_linked(fixed); }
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
    end_stretch();
    at_ = walk_.skim_bytes(at_, bytes, size);
  }
  KILN_DETAIL_INLINE void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
    end_stretch();
    at_ = walk_.skim_snapshot(at_, data, count, element_bytes);
  }
  [[nodiscard]] KILN_DETAIL_INLINE std::byte* stage(std::size_t bytes) { return walk_.stage(bytes); }

  /// The Walk that follows meets the fault again, and knows the path to it.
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
  [[nodiscard]] KILN_DETAIL_INLINE static Walk::Start start() { return {}; }
  /// The Walk left its answer in the gist.
  [[nodiscard]] KILN_DETAIL_INLINE bool worth_sharing(Walk::Start /*from*/) { return *next(Role::shaping) != 0; }
  KILN_DETAIL_INLINE void remember(Pointee pointee, Walk::Start from, std::shared_ptr<const void> owner) {
    walk_.remember(pointee, from, std::move(owner));
  }

 private:
  [[nodiscard]] KILN_DETAIL_INLINE Word* next(Role role) {
    if (stretch_.words() == Stretch::max_words) end_stretch();
    return at_ + stretch_.add_word(role);
  }

  Walk& walk_;
  Word* at_;  ///< The start of the stretch.
  Stretch stretch_;
};

/// What rules write to.
template <class T>
concept Pen = std::same_as<T, Walk> || std::same_as<T, Skim>;

[[nodiscard]] KILN_DETAIL_INLINE Scope deeper(Pen auto& pen, Scope scope) {
  if (scope.depth >= max_depth) [[unlikely]]
    pen.refuse(Fault::too_deep);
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
KILN_DETAIL_INLINE void put_name(Pen auto& pen, std::string_view name) {
  pen.put(text_head(name));
  if (name.size() < sizeof(Word)) return;
  // A loop might not be unrolled, and so not fold.
  pen.put(text_word(name, 0));
  if (name.size() > 8) pen.put(text_word(name, 8));
  if (name.size() > 16) pen.put(text_word(name, 16));
  for (std::size_t first = 24; first < name.size(); first += sizeof(Word)) pen.put(text_word(name, first));
}

/// Text that is made at run time.
KILN_DETAIL_INLINE void put_text(Pen auto& pen, std::string_view text) {
  pen.put(Role::shaping, text_head(text));
  pen.end_stretch();
  if (text.size() >= sizeof(Word)) pen.put_bytes(text.data(), text.size(), Role::shaping);
}

/// A reference to a callable that walks some values, and that may be able to skim them.
class Arguments {
 public:
  template <std::invocable<Walk&> Walker>
  Arguments(const Walker& walker) : walker_(&walker), calls_(&calls_of<Walker>) {}

  void write_to(Walk& walk) const { calls_->write(walker_, walk); }
  /// Returns where in the gist it ended, or null if it can't skim.
  [[nodiscard]] Word* skim(Walk& walk, Word* gist) const { return calls_->skim(walker_, walk, gist); }

 private:
  struct Calls {
    void (*write)(const void*, Walk&);
    Word* (*skim)(const void*, Walk&, Word*);
  };
  template <class Walker>
  static void write_with(const void* walker, Walk& walk) {
    (*static_cast<const Walker*>(walker))(walk);
  }
  template <class Walker>
  static Word* skim_with([[maybe_unused]] const void* walker, [[maybe_unused]] Walk& walk,
                         [[maybe_unused]] Word* gist) {
    if constexpr (std::invocable<Walker, Skim&>) return Skim::run(walk, gist, *static_cast<const Walker*>(walker));
    return nullptr;
  }
  template <class Walker>
  static constexpr Calls calls_of{&write_with<Walker>, &skim_with<Walker>};

  const void* walker_;
  const Calls* calls_;
};

}  // namespace kiln::detail
