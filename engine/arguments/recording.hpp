#pragma once

#include <kiln/detail/argument_comparer.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::arguments {

using detail::Word;

/// One launch's flattened arguments, with the baseline that lets a comparison bring them up to date. It logs each
/// value that a comparison changes, until those changes are kept or undone.
class ArgumentRecording {
 public:
  [[nodiscard]] std::span<const Word> words() const { return words_; }

  // Writing. Each `put` is as ArgumentWriter's.
  void clear();
  [[nodiscard]] bool has_room_for(std::size_t words) const { return words <= words_.capacity() - words_.size(); }
  void put_fixed(Word word);
  void put_constant_address(Word word);
  void put(detail::Role role, Word word);
  void put_halves(Word fixed, std::uint32_t value);
  void put_bytes(detail::Role role, const void* bytes, std::size_t size);
  /// Adds a structural word to the baseline, and nothing to the words.
  void put_in_baseline(Word word) { add_to_segment(detail::Role::structure, word); }
  /// Refers back to the shared_ptr's object that has this number and begins at `position`.
  void put_repeat(std::size_t position, Word number);
  void end_segment();
  /// Call this once after the last word, and before any comparison.
  void complete_baseline();

  // Comparing.
  [[nodiscard]] Word* baseline_begin() { return baseline_.data(); }
  [[nodiscard]] const Word* baseline_end() const { return baseline_.data() + baseline_.size() - padding_words; }
  /// Gives a word of the baseline a new value. Returns false if that word is structure, which can't change.
  [[nodiscard]] bool change(Word* at, Word word);
  /// Whether the logged changes flipped a bit that `mask` sets. The mask is as long as the words.
  [[nodiscard]] bool changed_in(std::span<const Word> mask) const {
    return std::ranges::any_of(changes(), [mask](const Change& c) { return (c.bits & mask[c.position]) != 0; });
  }
  void keep_changes() { change_count_ = 0; }
  void undo_changes();

 private:
  struct Change {
    std::uint32_t position;     ///< Among the words.
    std::uint32_t in_baseline;  ///< The same word's position in the baseline.
    Word bits;                  ///< Those that flipped.
  };

  static constexpr std::uint32_t not_a_value = ~std::uint32_t{0};
  static constexpr std::size_t padding_words = detail::Segment::max_words + 1;

  [[nodiscard]] std::span<const Change> changes() const { return {log_.data(), change_count_}; }
  void add_to_segment(detail::Role role, Word word);
  void append_to_baseline(detail::Role role, Word word);

  std::vector<Word> words_;
  std::vector<Word> baseline_;
  std::vector<std::uint32_t> positions_;  ///< For each value in the baseline, its position among the words.
  detail::Segment segment_;
  std::vector<Change> log_;  ///< Sized ahead, so that a launch that changes a value allocates nothing.
  std::size_t change_count_ = 0;
};

inline bool ArgumentRecording::change(Word* at, Word word) {
  const auto in_baseline = static_cast<std::uint32_t>(at - baseline_.data());
  const std::uint32_t position = positions_[in_baseline];
  if (position == not_a_value) return false;
  if (change_count_ == log_.size()) [[unlikely]]
    log_.resize(2 * change_count_);
  log_[change_count_++] = {position, in_baseline, *at ^ word};
  words_[position] = *at = word;
  return true;
}

/// Reads the word at `offset` in `size` bytes, as if zeroes followed them.
[[nodiscard]] Word word_at(const void* bytes, std::size_t size, std::size_t offset);

/// Whether two sequences of words, each as long as `mask`, agree in every bit that it sets.
[[nodiscard]] bool agree(const Word* one, const Word* other, std::span<const Word> mask);

}  // namespace kiln::arguments
