#include "engine/arguments/recording.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kiln::arguments {

using detail::Role;
using detail::Segment;

Word word_at(const void* bytes, std::size_t size, std::size_t offset) {
  const std::byte* from = static_cast<const std::byte*>(bytes) + offset;
  Word word = 0;
  if (size - offset >= sizeof word) {
    std::memcpy(&word, from, sizeof word);
  } else {
    std::memcpy(&word, from, size - offset);
  }
  return word;
}

void ArgumentRecording::reserve_like(const ArgumentRecording& other) {
  words_.reserve(other.words_.capacity());
  baseline_.reserve(other.baseline_.capacity());
  origins_.reserve(other.origins_.capacity());
  change_log_.reserve(other.change_log_.capacity());
}

void ArgumentRecording::begin_walk(std::uint64_t generation) {
  whole_ = false;
  words_.clear();
  baseline_.clear();
  origins_.clear();
  segment_ = {};
  generation_ = generation;
  basis_ = 0;
  changes_ = 0;
}

void ArgumentRecording::put_fixed(Word word) {
  segment_.add_fixed(word);
  words_.push_back(word);
}

void ArgumentRecording::put_linked(Word word) {
  segment_.add_linked(word);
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

void ArgumentRecording::put_in_baseline(Word word) { add_to_segment(Role::shaping, word); }

void ArgumentRecording::put_repeat(std::size_t position, Word number) {
  segment_.add_fixed(detail::head(detail::Token::repeat));
  put_in_baseline(number);
  words_[position] |= detail::flag::repeated;
  words_.push_back(detail::head(detail::Token::repeat, words_.size() - position));
}

void ArgumentRecording::add_to_segment(Role role, Word word) {
  if (segment_.words() == Segment::max_words) end_segment();
  segment_.add_word(role);
  append_to_baseline(role, word);
}

void ArgumentRecording::append_to_baseline(Role role, Word word) {
  baseline_.push_back(word);
  origins_.push_back(role == Role::value ? static_cast<std::uint32_t>(words_.size()) : no_origin);
}

void ArgumentRecording::end_segment() {
  if (segment_.blank()) return;
  append_to_baseline(Role::shaping, segment_.digest());
  segment_ = {};
}

void ArgumentRecording::complete_baseline() {
  end_segment();
  baseline_size_ = baseline_.size();
  baseline_.resize(baseline_size_ + Segment::max_words + 1);
  origins_.resize(baseline_.size(), no_origin);
  change_log_.resize(std::min(baseline_size_, max_changes));
  whole_ = true;
}

void ArgumentRecording::undo_skim() {
  whole_ = basis_ != 0;
  generation_ = std::exchange(basis_, 0);
  for (const Change& change : changes()) words_[change.position] = baseline_[change.in_baseline] ^= change.bits;
  changes_ = 0;
}

}  // namespace kiln::arguments
