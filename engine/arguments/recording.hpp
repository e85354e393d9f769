#pragma once

#include <kiln/detail/argument_comparer.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace kiln::arguments {

using detail::Word;

/// What a walk wrote: its stream, and the gist with which a skim keeps that stream up to date.
class ArgumentRecording {
 public:
  struct Change {
    std::uint32_t position;  ///< In the stream.
    std::uint32_t in_baseline;
    Word bits;  ///< Those that flipped.
  };

  [[nodiscard]] std::span<const Word> words() const { return words_; }
  /// Tells this state of the stream from the others that its ArgumentBuffer has seen.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  /// The generation that `changes` lead from; 0 if they aren't known.
  [[nodiscard]] std::uint64_t basis() const { return basis_; }
  [[nodiscard]] std::span<const Change> changes() const { return {change_log_.data(), changes_}; }

  /// Takes the memory for walks as long as the other's.
  void reserve_like(const ArgumentRecording& other);

  void begin_walk(std::uint64_t generation);
  [[nodiscard]] bool has_room_for(std::size_t words) const { return words <= words_.capacity() - words_.size(); }
  void put_fixed(Word word);
  void put_linked(Word word);
  void put(detail::Role role, Word word);
  void put_halves(Word fixed, std::uint32_t value);
  /// Outside any stretch.
  void put_bytes(detail::Role role, const void* bytes, std::size_t size);
  /// A shaping word for the gist alone.
  void put_in_baseline(Word word);
  /// Refers back to the shared object of this number, which begins at `position`.
  void put_repeat(std::size_t position, Word number);
  void end_segment();
  /// Ends a walk that later ones will be skimmed against.
  void complete_baseline();

  /// Whether its gist is complete.
  [[nodiscard]] bool is_whole() const { return whole_; }
  void begin_skim(std::uint64_t generation);
  /// A lost skim may have taken anything for a value. If it changed too much to undo, the trace is no longer whole.
  void undo_skim();
  [[nodiscard]] Word* baseline_begin() { return baseline_.data(); }
  [[nodiscard]] const Word* baseline_end() const { return baseline_.data() + baseline_size_; }
  /// Gives a word of the gist a new value. False if it is no value.
  [[nodiscard]] bool change(Word* at, Word word) noexcept;

 private:
  /// For a word of the gist that isn't a value.
  static constexpr std::uint32_t no_origin = ~std::uint32_t{0};
  static constexpr std::size_t max_changes = 16'384;

  void add_to_segment(detail::Role role, Word word);
  void append_to_baseline(detail::Role role, Word word);

  std::vector<Word> words_;
  std::vector<Word> baseline_;
  std::vector<std::uint32_t> origins_;  ///< Where in the stream each word of the gist is.
  std::size_t baseline_size_ = 0;       ///< Without the guard after it.
  bool whole_ = false;
  detail::Segment segment_;
  std::uint64_t generation_ = 0;
  std::uint64_t basis_ = 0;
  std::vector<Change> change_log_;  ///< Its size is the most that are worth noting.
  std::size_t changes_ = 0;
};

inline void ArgumentRecording::begin_skim(std::uint64_t generation) {
  basis_ = generation_;
  generation_ = generation;
  changes_ = 0;
}

inline bool ArgumentRecording::change(Word* at, Word word) noexcept {
  const auto in_baseline = static_cast<std::uint32_t>(at - baseline_.data());
  const std::uint32_t origin = origins_[in_baseline];
  if (origin == no_origin) return false;
  if (changes_ < change_log_.size()) {
    change_log_[changes_++] = {origin, in_baseline, *at ^ word};
  } else {
    basis_ = 0;
  }
  words_[origin] = *at = word;
  return true;
}

/// The word of `size` bytes at this offset, with zeroes past their end.
[[nodiscard]] Word word_at(const void* bytes, std::size_t size, std::size_t offset);

}  // namespace kiln::arguments
