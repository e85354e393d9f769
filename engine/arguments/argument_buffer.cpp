#include "engine/arguments/argument_buffer.hpp"

#include <kiln/frozen.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/arguments/value.hpp"

namespace kiln::arguments {
namespace {

constexpr std::size_t worth_sharing_bytes = 512;

struct ComparisonAbandoned {};

}  // namespace

ArgumentRecording& ArgumentBuffer::flatten(detail::Arguments arguments, Retain retain) {
  flattened_.clear();
  outside_bytes_ = 0;
  snapshot_bytes_ = 0;
  snapshots_used_ = 0;
  retaining_ = retain == Retain::buffers;
  try {
    arguments.write_to(*this);
  } catch (...) {
    // A closure that is refused may have grown to a gigabyte, so its memory is given back.
    forget_pointees();
    retained_.clear();
    flattened_ = {};
    staged_ = std::vector<std::byte>();
    snapshots_.clear();
    throw;
  }
  forget_pointees();
  return flattened_;
}

bool ArgumentBuffer::compare(detail::Arguments arguments, ArgumentRecording& earlier) {
  compared_ = &earlier;
  mismatch_ = false;
  snapshots_used_ = 0;
  try {
    if (arguments.compare(*this, earlier.baseline_begin()) != earlier.baseline_end()) mismatch_ = true;
  } catch (const ComparisonAbandoned&) {
    mismatch_ = true;
  } catch (...) {
    forget_pointees();
    earlier.undo_changes();
    throw;
  }
  forget_pointees();
  if (mismatch_) earlier.undo_changes();
  return !mismatch_;
}

void ArgumentBuffer::start_from(std::size_t nth, const Snapshot& snapshot) {
  if (snapshots_.size() <= nth) snapshots_.resize(nth + 1);
  snapshots_[nth].start_from(snapshot);
}

ArgumentRecording& ArgumentBuffer::with_room(std::size_t words) {
  if (!flattened_.has_room_for(words)) [[unlikely]]
    require_room(words * sizeof(Word));
  return flattened_;
}

const Snapshot& ArgumentBuffer::next_snapshot(const void* data, std::size_t bytes) {
  if (snapshots_used_ == snapshots_.size()) snapshots_.emplace_back();
  return snapshots_[snapshots_used_++].update({static_cast<const std::byte*>(data), bytes}, queue_);
}

void ArgumentBuffer::forget_pointees() {
  if (std::exchange(has_pointees_, false)) pointees_.clear();
}

void ArgumentBuffer::require_room(std::size_t bytes) {
  const std::size_t used = start().bytes;
  if (used > detail::max_closure_bytes || bytes > detail::max_closure_bytes - used) refuse(detail::Fault::too_large);
}

}  // namespace kiln::arguments

// ArgumentWriter is declared in a public header, and keeps its data here so that hosts needn't see it.
namespace kiln::detail {
namespace {

using arguments::ArgumentBuffer;
using arguments::Snapshot;

[[nodiscard]] ArgumentBuffer& buffer_of(ArgumentWriter& writer) { return static_cast<ArgumentBuffer&>(writer); }
[[nodiscard]] const ArgumentBuffer& buffer_of(const ArgumentWriter& writer) {
  return static_cast<const ArgumentBuffer&>(writer);
}

}  // namespace

void ArgumentWriter::put(Word fixed) { buffer_of(*this).with_room(1).put_fixed(fixed); }
void ArgumentWriter::put_constant_address(Word fixed) { buffer_of(*this).with_room(1).put_constant_address(fixed); }
void ArgumentWriter::put(Role role, Word word) { buffer_of(*this).with_room(1).put(role, word); }
void ArgumentWriter::put_halves(Word fixed, std::uint32_t value) {
  buffer_of(*this).with_room(1).put_halves(fixed, value);
}
void ArgumentWriter::put_bytes(const void* bytes, std::size_t size, Role role) {
  buffer_of(*this).with_room(words_for(size)).put_bytes(role, bytes, size);
}
void ArgumentWriter::end_segment() { buffer_of(*this).flattened_.end_segment(); }

void ArgumentWriter::put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
  ArgumentBuffer& buffer = buffer_of(*this);
  const std::size_t bytes = std::min(count, max_closure_bytes + 1) * element_bytes;
  buffer.require_room(bytes);
  buffer.outside_bytes_ += bytes;
  buffer.snapshot_bytes_ += bytes;
  const Snapshot& snapshot = buffer.next_snapshot(data, bytes);
  const std::array<Word, 2> identity{address_word(&snapshot), snapshot.version};
  put_bytes(&count, sizeof count, Role::structure);
  put_bytes(identity.data(), sizeof identity);
}

std::byte* ArgumentWriter::stage(std::size_t bytes) {
  std::vector<std::byte>& staged = buffer_of(*this).staged_;
  staged.assign(bytes, {});
  return staged.data();
}

void ArgumentWriter::refuse(Fault fault) { arguments::report_fault(buffer_of(*this).words(), fault); }

void ArgumentWriter::retain(const std::shared_ptr<const Allocation>& buffer) {
  if (buffer_of(*this).retaining_) buffer_of(*this).retained_.push_back({start().position, buffer});
}
void ArgumentWriter::retain(const std::shared_ptr<const ArgumentWriter>& frozen) {
  if (buffer_of(*this).retaining_) buffer_of(*this).retained_.push_back({start().position, frozen});
}

void ArgumentWriter::count_elsewhere(std::size_t bytes) {
  std::size_t& outside = buffer_of(*this).outside_bytes_;
  outside += bytes;
  if (outside > max_closure_bytes) refuse(Fault::too_large);
}

ArgumentWriter::Start ArgumentWriter::start() const {
  const ArgumentBuffer& buffer = buffer_of(*this);
  const std::size_t position = buffer.words().size();
  return {position, position * sizeof(Word) + buffer.outside_bytes_, buffer.snapshot_bytes_};
}

bool ArgumentWriter::worth_sharing(Start from) {
  const bool large = start().bytes - from.bytes >= arguments::worth_sharing_bytes;
  buffer_of(*this).flattened_.put_in_baseline(large ? 1 : 0);
  return large;
}

void ArgumentWriter::remember(Pointee pointee, Start from, std::shared_ptr<const void> owner) {
  ArgumentBuffer& buffer = buffer_of(*this);
  const std::size_t word_bytes = (start().bytes - from.bytes) - (buffer.snapshot_bytes_ - from.snapshot_bytes);
  buffer.pointees_.try_emplace(pointee, buffer.pointees_.size() + 1, from.position, word_bytes, std::move(owner));
  has_pointees_ = true;
}

bool ArgumentWriter::put_repeat(Pointee pointee) {
  ArgumentBuffer& buffer = buffer_of(*this);
  const auto found = buffer.pointees_.find(pointee);
  if (found == buffer.pointees_.end()) return false;
  const ArgumentBuffer::Remembered& earlier = found->second;
  buffer.require_room(earlier.word_bytes);
  buffer.outside_bytes_ += earlier.word_bytes;
  buffer.flattened_.put_repeat(earlier.position, earlier.number);
  return true;
}

void ArgumentWriter::change(Word* at, Word word) {
  mismatch_ = mismatch_ || !buffer_of(*this).compared_->change(at, word);
}

// The rules run on to their end after a mismatch. Starting again at the beginning keeps their reads in bounds.
Word* ArgumentWriter::note_mismatch() noexcept {
  mismatch_ = true;
  return buffer_of(*this).compared_->baseline_begin();
}

Word* ArgumentWriter::compare_bytes(Word* at, const void* bytes, std::size_t size) {
  const std::size_t words = words_for(size);
  if (mismatch_ || words > static_cast<std::size_t>(buffer_of(*this).compared_->baseline_end() - at))
    return note_mismatch();
  if (size == 0 || std::memcmp(at, bytes, size) == 0) return at + words;
  for (std::size_t i = 0; i < words; ++i) {
    const Word word = arguments::word_at(bytes, size, i * sizeof(Word));
    if (at[i] != word) change(at + i, word);
  }
  return at + words;
}

Word* ArgumentWriter::compare_snapshot(Word* at, const void* data, std::size_t count, std::size_t element_bytes) {
  // The baseline's count has passed the size limit, so an equal one needs no check.
  if (mismatch_ || *at != count) return note_mismatch();
  const Snapshot& snapshot = buffer_of(*this).next_snapshot(data, count * element_bytes);
  if (at[1] != address_word(&snapshot)) change(at + 1, address_word(&snapshot));
  if (at[2] != snapshot.version) change(at + 2, snapshot.version);
  return at + 3;
}

Word ArgumentWriter::number_of(Pointee pointee) const noexcept {
  const auto& pointees = buffer_of(*this).pointees_;
  const auto found = pointees.find(pointee);
  return found == pointees.end() ? 0 : found->second.number;
}

void ArgumentWriter::abandon_comparison() { throw arguments::ComparisonAbandoned{}; }

FrozenArguments freeze(Arguments value) {
  auto buffer = std::make_shared<ArgumentBuffer>();
  buffer->flatten(value, ArgumentBuffer::Retain::buffers);
  const ArgumentWriter::Start size = buffer->start();
  return {std::move(buffer), arguments::next_serial(), size.bytes - size.snapshot_bytes};
}

}  // namespace kiln::detail
