#include "engine/closure/trace.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kiln::closure {

using detail::Role;
using detail::Stretch;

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

void Trace::reserve_like(const Trace& other) {
  words_.reserve(other.words_.capacity());
  gist_.reserve(other.gist_.capacity());
  origins_.reserve(other.origins_.capacity());
  change_log_.reserve(other.change_log_.capacity());
}

void Trace::begin_walk(std::uint64_t generation) {
  whole_ = false;
  words_.clear();
  gist_.clear();
  origins_.clear();
  stretch_ = {};
  generation_ = generation;
  basis_ = 0;
  changes_ = 0;
}

void Trace::put_fixed(Word word) {
  stretch_.add_fixed(word);
  words_.push_back(word);
}

void Trace::put_linked(Word word) {
  stretch_.add_linked(word);
  words_.push_back(word);
}

void Trace::put(Role role, Word word) {
  add_to_stretch(role, word);
  words_.push_back(word);
}

void Trace::put_halves(Word fixed, std::uint32_t value) {
  stretch_.add_fixed(fixed);
  put(Role::value, fixed | Word{value} << 32U);
}

void Trace::put_bytes(Role role, const void* bytes, std::size_t size) {
  end_stretch();
  for (std::size_t offset = 0; offset < size; offset += sizeof(Word)) {
    const Word word = word_at(bytes, size, offset);
    append_to_gist(role, word);
    words_.push_back(word);
  }
}

void Trace::put_in_gist(Word word) { add_to_stretch(Role::shaping, word); }

void Trace::put_repeat(std::size_t position, Word number) {
  stretch_.add_fixed(detail::head(detail::Token::repeat));
  put_in_gist(number);
  words_[position] |= detail::flag::repeated;
  words_.push_back(detail::head(detail::Token::repeat, words_.size() - position));
}

void Trace::add_to_stretch(Role role, Word word) {
  if (stretch_.words() == Stretch::max_words) end_stretch();
  stretch_.add_word(role);
  append_to_gist(role, word);
}

void Trace::append_to_gist(Role role, Word word) {
  gist_.push_back(word);
  origins_.push_back(role == Role::value ? static_cast<std::uint32_t>(words_.size()) : no_origin);
}

void Trace::end_stretch() {
  if (stretch_.blank()) return;
  append_to_gist(Role::shaping, stretch_.digest());
  stretch_ = {};
}

void Trace::complete_gist() {
  end_stretch();
  gist_size_ = gist_.size();
  gist_.resize(gist_size_ + Stretch::max_words + 1);
  origins_.resize(gist_.size(), no_origin);
  change_log_.resize(std::min(gist_size_, max_changes));
  whole_ = true;
}

void Trace::undo_skim() {
  whole_ = basis_ != 0;
  generation_ = std::exchange(basis_, 0);
  for (const Change& change : changes()) words_[change.position] = gist_[change.in_gist] ^= change.bits;
  changes_ = 0;
}

}  // namespace kiln::closure
