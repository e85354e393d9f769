#include "engine/closure/walk_buffer.hpp"

#include <kiln/frozen.hpp>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "engine/closure/value.hpp"

namespace kiln::closure {

WalkBuffer::~WalkBuffer() { std::free(begin_); }

void WalkBuffer::walk(detail::Arguments arguments, Retain retain) {
  cursor_ = begin_;
  ++generation_;
  changes_ = 0;
  outside_bytes_ = 0;
  snapshot_bytes_ = 0;
  snapshots_used_ = 0;
  retaining_ = retain == Retain::buffers;
  try {
    if (begin_ == nullptr) cursor_ = grow(0);
    arguments.write_to(*this);
    // The last words may have run onto the guard.
    if (cursor_ > limit_) cursor_ = grow(0);
  } catch (...) {
    release();
    throw;
  }
  if (has_shared_) forget_shared();
}

void WalkBuffer::start_from(std::size_t position, const Snapshot& snapshot) {
  if (snapshots_.size() <= position) snapshots_.resize(position + 1);
  snapshots_[position].start_from(snapshot);
}

void WalkBuffer::forget_shared() {
  shared_->by_pointee.clear();
  has_shared_ = false;
}

/// A refused walk may have grown to a gigabyte.
void WalkBuffer::release() {
  if (has_shared_) forget_shared();
  retained_.clear();
  std::free(begin_);
  begin_ = cursor_ = limit_ = nullptr;
  snapshots_.clear();
}

void WalkBuffer::require_room(std::size_t bytes) {
  const std::size_t used = start().bytes;
  if (used > detail::max_closure_bytes || bytes > detail::max_closure_bytes - used) refuse(detail::Fault::too_large);
}

}  // namespace kiln::closure

namespace kiln::detail {
namespace {

[[nodiscard]] closure::WalkBuffer& buffer_of(Walk& walk) { return static_cast<closure::WalkBuffer&>(walk); }

}  // namespace

void Walk::change(Word* at, Word word) noexcept {
  std::vector<closure::WalkBuffer::Change>& log = buffer_of(*this).change_log_;
  if (changes_ < log.size()) {
    log[changes_++] = {static_cast<std::size_t>(at - begin_), *at ^ word};
  } else {
    changes_ = unknown_changes;
  }
  *at = word;
}

Word* Walk::change_first(Word word) {
  Word* at = cursor_ < limit_ ? cursor_ : grow(1);
  change(at, word);
  return at;
}

Word* Walk::grow(std::size_t count) {
  buffer_of(*this).require_room(count * sizeof(Word));
  const std::size_t used = start().position;
  const std::size_t capacity =
      std::max({used + count, std::min(2 * used, max_closure_bytes / sizeof(Word)), std::size_t{64}});
  auto* words = static_cast<Word*>(std::realloc(begin_, (capacity + guard_words) * sizeof(Word)));
  if (words == nullptr) throw std::bad_alloc();
  std::fill(words + used, words + capacity + guard_words, ~Word{0});
  begin_ = words;
  cursor_ = words + used;
  limit_ = words + capacity;
  changes_ = unknown_changes;
  // Past a quarter of the words, a second pass is quicker than a list.
  buffer_of(*this).change_log_.resize(std::min<std::size_t>(capacity / 4, 4096));
  return cursor_;
}

void Walk::put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
  closure::WalkBuffer& buffer = buffer_of(*this);
  const std::size_t bytes = std::min(count, max_closure_bytes + 1) * element_bytes;
  buffer.require_room(bytes);
  outside_bytes_ += bytes;
  snapshot_bytes_ += bytes;
  if (buffer.snapshots_used_ == buffer.snapshots_.size()) buffer.snapshots_.emplace_back();
  const closure::Snapshot& snapshot =
      buffer.snapshots_[buffer.snapshots_used_++].update({static_cast<const std::byte*>(data), bytes});
  put(Word{count}, address_word(&snapshot), snapshot.version);
}

void Walk::refuse(Fault fault) { closure::report_fault(buffer_of(*this).words(), fault); }

void Walk::retain(const std::shared_ptr<const Allocation>& buffer) {
  buffer_of(*this).retained_.push_back({start().position, buffer});
}
void Walk::retain(const std::shared_ptr<const Walk>& frozen) {
  buffer_of(*this).retained_.push_back({start().position, frozen});
}

void Walk::remember(Pointee pointee, Start from, std::shared_ptr<const void> owner) {
  closure::WalkBuffer& buffer = buffer_of(*this);
  if (!buffer.shared_) buffer.shared_ = std::make_unique<closure::WalkBuffer::SharedObjects>();
  const std::size_t word_bytes = (start().bytes - from.bytes) - (snapshot_bytes_ - from.snapshot_bytes);
  buffer.shared_->by_pointee.emplace(pointee, closure::WalkBuffer::Shared{from.position, word_bytes, std::move(owner)});
  has_shared_ = true;
}

bool Walk::find_and_repeat(Pointee pointee) {
  closure::WalkBuffer& buffer = buffer_of(*this);
  const auto found = buffer.shared_->by_pointee.find(pointee);
  if (found == buffer.shared_->by_pointee.end()) return false;
  const closure::WalkBuffer::Shared& shared = found->second;
  buffer.require_room(shared.word_bytes);
  outside_bytes_ += shared.word_bytes;
  begin_[shared.position] |= flag::repeated;
  changes_ = unknown_changes;
  put(head(Token::repeat, start().position - shared.position));
  return true;
}

FrozenWalk freeze(Arguments value) {
  auto buffer = std::make_shared<closure::WalkBuffer>();
  buffer->walk(value, closure::WalkBuffer::Retain::buffers);
  const Walk::Start size = buffer->start();
  return {std::move(buffer), closure::next_serial(), size.bytes - size.snapshot_bytes};
}

}  // namespace kiln::detail
