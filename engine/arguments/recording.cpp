#include "engine/arguments/recording.hpp"

#include <cstring>

namespace kiln::arguments {

using detail::Role;

Word word_at(const void* bytes, std::size_t size, std::size_t offset) {
  const std::byte* from = static_cast<const std::byte*>(bytes) + offset;
  Word word = 0;
  // A copy of constant size is a single load.
  if (size - offset >= sizeof word) {
    std::memcpy(&word, from, sizeof word);
  } else {
    std::memcpy(&word, from, size - offset);
  }
  return word;
}

bool agree(const Word* one, const Word* other, std::span<const Word> mask) {
  // Long enough to vectorise, and short enough that a difference is seen early.
  constexpr std::size_t chunk_words = 64;
  Word differences = 0;
  for (std::size_t begin = 0; begin < mask.size() && differences == 0; begin += chunk_words) {
    const std::size_t end = std::min(begin + chunk_words, mask.size());
    for (std::size_t i = begin; i < end; ++i) differences |= (one[i] ^ other[i]) & mask[i];
  }
  return differences == 0;
}

void ArgumentRecording::clear() {
  words_.clear();
  baseline_.clear();
  positions_.clear();
  segment_ = {};
}

void ArgumentRecording::put_fixed(Word word) {
  segment_.add_fixed(word);
  words_.push_back(word);
}

void ArgumentRecording::put_constant_address(Word word) {
  segment_.add_address(word);
  words_.push_back(word);
}

void ArgumentRecording::put(Role role, Word word) {
  add_to_segment(role, word);
  words_.push_back(word);
}

void ArgumentRecording::put_halves(Word fixed, std::uint32_t value) {
  segment_.add_fixed(fixed);
  put(Role::value, fixed | Word{value} << 32U);
}

void ArgumentRecording::put_bytes(Role role, const void* bytes, std::size_t size) {
  end_segment();
  for (std::size_t offset = 0; offset < size; offset += sizeof(Word)) {
    const Word word = word_at(bytes, size, offset);
    append_to_baseline(role, word);
    words_.push_back(word);
  }
}

void ArgumentRecording::put_repeat(std::size_t position, Word number) {
  segment_.add_fixed(detail::head(detail::Token::repeat));
  put_in_baseline(number);
  words_[position] |= detail::flag::repeated;
  words_.push_back(detail::head(detail::Token::repeat, words_.size() - position));
}

void ArgumentRecording::add_to_segment(Role role, Word word) {
  if (segment_.words() == detail::Segment::max_words) end_segment();
  segment_.add_word(role);
  append_to_baseline(role, word);
}

void ArgumentRecording::append_to_baseline(Role role, Word word) {
  baseline_.push_back(word);
  positions_.push_back(role == Role::value ? static_cast<std::uint32_t>(words_.size()) : not_a_value);
}

void ArgumentRecording::end_segment() {
  if (segment_.empty()) return;
  append_to_baseline(Role::structure, segment_.hash());
  segment_ = {};
}

void ArgumentRecording::complete_baseline() {
  constexpr std::size_t max_presized_changes = 16'384;
  end_segment();
  log_.resize(std::min(baseline_.size() + 1, max_presized_changes));
  baseline_.resize(baseline_.size() + padding_words);
  positions_.resize(baseline_.size(), not_a_value);
}

void ArgumentRecording::undo_changes() {
  for (const Change& change : changes()) words_[change.position] = baseline_[change.in_baseline] ^= change.bits;
  change_count_ = 0;
}

}  // namespace kiln::arguments
