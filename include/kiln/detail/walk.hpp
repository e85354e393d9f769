#pragma once

#include <kiln/buffer.hpp>
#include <kiln/detail/tokens.hpp>
#include <kiln/export.hpp>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>

/// For the small steps of a walk, which must fold to a few stores.
#ifdef __OPTIMIZE__
#define KILN_DETAIL_INLINE __attribute__((always_inline)) inline
#else
#define KILN_DETAIL_INLINE inline
#endif

namespace kiln::detail {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(Word));

class Walk;

/// Writes the tokens of a type, with no value of it at hand.
using Describer = void (*)(Walk&);

/// A smart pointer's object. The type tells an object from its first member.
struct Pointee {
  const void* address = nullptr;
  const void* type = nullptr;

  friend bool operator==(const Pointee&, const Pointee&) = default;
};

/// Where a walk stands: how deep, and inside which pointers.
struct Scope {
  struct Link {
    Pointee pointee;
    const Link* outer;
  };

  int depth = 0;
  const Link* inside = nullptr;
};

/// Where the words of a walk go. The library owns the storage, which still holds the last launch's words: each is
/// compared where it stands, and only one that differs is written and noted. So an unchanged closure costs one pass.
class KILN_API Walk {
 public:
  /// Where a shared object's words began, and the walk's size until then.
  struct Start {
    std::size_t position;
    std::size_t bytes;
    std::size_t snapshot_bytes;
  };
  /// Shared objects smaller than this are cheaper to walk again than to look up.
  static constexpr std::size_t worth_sharing_bytes = 512;

  static constexpr std::size_t guard_words = 8;

  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  /// Room for words that the caller writes itself. What changed is then unknown, which costs the launch a second pass.
  [[nodiscard]] KILN_DETAIL_INLINE Word* claim(std::size_t count) {
    changes_ = unknown_changes;
    return advance(count);
  }

  /// `first` is a token, a count or an address. The guard words past the end equal none of those, so the comparison
  /// that it gets anyway also finds the end of the storage.
  template <std::same_as<Word>... Words>
    requires(sizeof...(Words) + 1 < guard_words)
  KILN_DETAIL_INLINE void put(Word first, Words... rest) {
    Word* to = cursor_;
    if (*to != first) [[unlikely]]
      to = change_first(first);
    (update(++to, rest), ...);
    cursor_ = to + 1;
  }

  /// Zeroes fill the last word, since whole words are compared.
  KILN_DETAIL_INLINE void put_bytes(const void* bytes, std::size_t size) {
    const auto* from = static_cast<const char*>(bytes);
    Word* to = advance(words_for(size));
    for (; size >= sizeof(Word); size -= sizeof(Word), from += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, from, sizeof word);
      update(to++, word);
    }
    if (size != 0) update(to, short_word(from, size));
  }

  /// Text is compared by content, which for a literal costs no more than its address would.
  KILN_DETAIL_INLINE void put_text(std::string_view text) {
    if (text.size() < sizeof(Word)) {
      put(head(Token::short_text, short_word(text.data(), text.size())) + text.size());
    } else {
      put(head(Token::long_text, text.size()));
      put_bytes(text.data(), text.size());
    }
  }

  /// Writes a large table's count, snapshot and version. The table may be a temporary, so it is read now.
  void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes);

  [[nodiscard]] KILN_DETAIL_INLINE Scope deeper(Scope scope) {
    if (scope.depth >= max_depth) [[unlikely]]
      refuse(Fault::too_deep);
    return {scope.depth + 1, scope.inside};
  }
  /// Throws an Error with the path at which the walk stands.
  [[noreturn]] void refuse(Fault fault);

  /// Tells the kernel that is being launched from any other; 0 if none is.
  [[nodiscard]] Word kernel() const { return kernel_; }

  /// Bound launches and graph nodes keep what they use; an ordinary launch doesn't pay for that.
  [[nodiscard]] bool retaining() const { return retaining_; }
  void retain(const std::shared_ptr<const Allocation>& buffer);
  void retain(const std::shared_ptr<const Walk>& frozen);

  [[nodiscard]] Start start() const {
    const auto position = static_cast<std::size_t>(cursor_ - begin_);
    return {position, position * sizeof(Word) + outside_bytes_, snapshot_bytes_};
  }
  /// Counts words that the stream only refers to towards the closure's limit.
  void count_elsewhere(std::size_t bytes) {
    outside_bytes_ += bytes;
    if (outside_bytes_ > max_closure_bytes) [[unlikely]]
      refuse(Fault::too_large);
  }
  /// Refers back to an object that `remember` was given, if it was.
  [[nodiscard]] bool put_repeat(Pointee pointee) { return has_shared_ && find_and_repeat(pointee); }
  void remember(Pointee pointee, Start from, std::shared_ptr<const void> owner);

  /// Runs a rule on a default-constructed object, which the rule may not survive; writes `unknown` if it doesn't.
  void try_describe(Describer describer);

 protected:
  Walk() = default;
  ~Walk() = default;

  /// Makes room for `count` more words, and returns the cursor.
  [[nodiscard]] Word* grow(std::size_t count);

  static constexpr unsigned unknown_changes = ~0U;

  Word* begin_ = nullptr;
  Word* cursor_ = nullptr;
  Word* limit_ = nullptr;          ///< Where the guard words begin.
  std::size_t outside_bytes_ = 0;  ///< Of snapshots, and of the words that repeats stand for.
  std::size_t snapshot_bytes_ = 0;
  Word kernel_ = 0;
  unsigned changes_ = unknown_changes;
  bool retaining_ = false;
  bool has_shared_ = false;

 private:
  [[nodiscard]] KILN_DETAIL_INLINE Word* advance(std::size_t count) {
    Word* words = cursor_;
    if (limit_ - words < static_cast<std::ptrdiff_t>(count)) [[unlikely]]
      words = grow(count);
    cursor_ = words + count;
    return words;
  }

  KILN_DETAIL_INLINE void update(Word* at, Word word) {
    if (*at != word) [[unlikely]]
      change(at, word);
  }

  /// Up to 7 bytes. Shifts fold to a constant for a literal, where a short memcpy would go through the stack.
  [[nodiscard]] KILN_DETAIL_INLINE static Word short_word(const char* bytes, std::size_t size) {
    const auto at = [&](std::size_t i) { return i < size ? Word{static_cast<unsigned char>(bytes[i])} << (8 * i) : 0; };
    return at(0) | at(1) | at(2) | at(3) | at(4) | at(5) | at(6);
  }

  void change(Word* at, Word word) noexcept;
  /// Returns the cursor.
  [[nodiscard]] Word* change_first(Word word);
  [[nodiscard]] bool find_and_repeat(Pointee pointee);
};

/// A reference to a callable that walks some values.
class Arguments {
 public:
  template <std::invocable<Walk&> Walker>
  Arguments(const Walker& walker)
      : walker_(&walker), call_([](const void* self, Walk& walk) { (*static_cast<const Walker*>(self))(walk); }) {}

  void write_to(Walk& walk) const { call_(walker_, walk); }

 private:
  const void* walker_;
  void (*call_)(const void*, Walk&);
};

}  // namespace kiln::detail
