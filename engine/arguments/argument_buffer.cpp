#include "engine/arguments/argument_buffer.hpp"

#include <kiln/frozen.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/arguments/value.hpp"

namespace kiln::arguments {
namespace {

/// Long streams have fewer traces, since each takes as much memory again.
constexpr std::size_t max_traced_words = std::size_t{1} << 21U;
constexpr std::size_t max_traces = 8;
constexpr std::size_t worth_sharing_bytes = 512;

struct SkimAbandoned {};

}  // namespace

void ArgumentBuffer::walk(detail::Arguments arguments, Retain retain) {
  trace_->begin_walk(++generation_);
  outside_bytes_ = 0;
  snapshot_bytes_ = 0;
  snapshots_used_ = 0;
  retaining_ = retain == Retain::buffers;
  try {
    arguments.write_to(*this);
  } catch (...) {
    release();
    throw;
  }
  if (has_shared_) forget_shared();
}

void ArgumentBuffer::skim_or_walk(detail::Arguments arguments, std::size_t age) {
  for (std::size_t i = 0; i < std::min(age, older_.size()); ++i) std::swap(trace_, older_[i]);
  // Each swap brings the next older trace to the front. The walk gets a blank one, or else the oldest.
  for (std::size_t next = 0; trace_->is_whole(); std::swap(trace_, older_[next++])) {
    const Skimmed result = skim(arguments);
    if (result == Skimmed::alike) [[likely]]
      return;
    trace_->undo_skim();
    if (result == Skimmed::faulty) break;
    if (next < older_.size()) continue;
    if (next + 1 >= affordable_traces()) break;
    older_.push_back(std::make_unique<ArgumentRecording>());
  }
  walk(arguments);
  trace_->complete_baseline();
}

std::size_t ArgumentBuffer::affordable_traces() const {
  return std::clamp<std::size_t>(max_traced_words / (words().size() + 1), 1, max_traces);
}

void ArgumentBuffer::prepare_traces(std::size_t count) {
  const std::size_t most = affordable_traces();
  if (older_.size() >= most) older_.resize(most - 1);
  while (older_.size() + 1 < std::min(count, most)) older_.push_back(std::make_unique<ArgumentRecording>());
  for (const std::unique_ptr<ArgumentRecording>& older : older_) older->reserve_like(*trace_);
}

ArgumentBuffer::Skimmed ArgumentBuffer::skim(detail::Arguments arguments) {
  trace_->begin_skim(++generation_);
  lost_ = false;
  snapshots_used_ = 0;
  Skimmed result = Skimmed::faulty;
  try {
    const Word* end = arguments.skim(*this, trace_->baseline_begin());
    result = !lost_ && end == trace_->baseline_end() ? Skimmed::alike : Skimmed::lost;
  } catch (const SkimAbandoned&) {  // NOLINT(bugprone-empty-catch): the walk reports the fault.
  } catch (...) {
    release();
    throw;
  }
  if (has_shared_) forget_shared();
  return result;
}

void ArgumentBuffer::start_from(std::size_t position, const Snapshot& snapshot) {
  if (snapshots_.size() <= position) snapshots_.resize(position + 1);
  snapshots_[position].start_from(snapshot);
}

ArgumentRecording& ArgumentBuffer::with_room(std::size_t words) {
  if (!trace_->has_room_for(words)) [[unlikely]]
    require_room(words * sizeof(Word));
  return *trace_;
}

const Snapshot& ArgumentBuffer::next_snapshot(const void* data, std::size_t bytes) {
  if (snapshots_used_ == snapshots_.size()) snapshots_.emplace_back();
  return snapshots_[snapshots_used_++].update({static_cast<const std::byte*>(data), bytes}, queue_);
}

void ArgumentBuffer::forget_shared() {
  shared_->by_pointee.clear();
  has_shared_ = false;
}

/// A refused walk may have grown to a gigabyte.
void ArgumentBuffer::release() {
  if (has_shared_) forget_shared();
  retained_.clear();
  *trace_ = {};
  staged_ = std::vector<std::byte>();
  snapshots_.clear();
}

void ArgumentBuffer::require_room(std::size_t bytes) {
  const std::size_t used = start().bytes;
  if (used > detail::max_closure_bytes || bytes > detail::max_closure_bytes - used) refuse(detail::Fault::too_large);
}

}  // namespace kiln::arguments

namespace kiln::detail {
namespace {

[[nodiscard]] arguments::ArgumentBuffer& buffer_of(ArgumentWriter& walk) {
  return static_cast<arguments::ArgumentBuffer&>(walk);
}
[[nodiscard]] const arguments::ArgumentBuffer& buffer_of(const ArgumentWriter& walk) {
  return static_cast<const arguments::ArgumentBuffer&>(walk);
}

}  // namespace

void ArgumentWriter::put(Word fixed) { buffer_of(*this).with_room(1).put_fixed(fixed); }
void ArgumentWriter::put_linked(Word fixed) { buffer_of(*this).with_room(1).put_linked(fixed); }
void ArgumentWriter::put(Role role, Word word) { buffer_of(*this).with_room(1).put(role, word); }
void ArgumentWriter::put_halves(Word fixed, std::uint32_t value) {
  buffer_of(*this).with_room(1).put_halves(fixed, value);
}
void ArgumentWriter::put_bytes(const void* bytes, std::size_t size, Role role) {
  buffer_of(*this).with_room(words_for(size)).put_bytes(role, bytes, size);
}
void ArgumentWriter::end_segment() { buffer_of(*this).trace_->end_segment(); }

void ArgumentWriter::put_snapshot(const void* data, std::size_t count, std::size_t element_bytes) {
  arguments::ArgumentBuffer& buffer = buffer_of(*this);
  const std::size_t bytes = std::min(count, max_closure_bytes + 1) * element_bytes;
  buffer.require_room(bytes);
  buffer.outside_bytes_ += bytes;
  buffer.snapshot_bytes_ += bytes;
  const arguments::Snapshot& snapshot = buffer.next_snapshot(data, bytes);
  const std::array<Word, 2> identity{address_word(&snapshot), snapshot.version};
  put_bytes(&count, sizeof count, Role::shaping);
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
  const arguments::ArgumentBuffer& buffer = buffer_of(*this);
  const std::size_t position = buffer.words().size();
  return {position, position * sizeof(Word) + buffer.outside_bytes_, buffer.snapshot_bytes_};
}

bool ArgumentWriter::worth_sharing(Start from) {
  const bool large = start().bytes - from.bytes >= arguments::worth_sharing_bytes;
  buffer_of(*this).trace_->put_in_baseline(large ? 1 : 0);
  return large;
}

void ArgumentWriter::remember(Pointee pointee, Start from, std::shared_ptr<const void> owner) {
  arguments::ArgumentBuffer& buffer = buffer_of(*this);
  if (!buffer.shared_) buffer.shared_ = std::make_unique<arguments::ArgumentBuffer::SharedObjects>();
  auto& objects = buffer.shared_->by_pointee;
  const std::size_t word_bytes = (start().bytes - from.bytes) - (buffer.snapshot_bytes_ - from.snapshot_bytes);
  objects.emplace(pointee,
                  arguments::ArgumentBuffer::Shared{objects.size() + 1, from.position, word_bytes, std::move(owner)});
  has_shared_ = true;
}

bool ArgumentWriter::put_repeat(Pointee pointee) {
  if (!has_shared_) return false;
  arguments::ArgumentBuffer& buffer = buffer_of(*this);
  const auto found = buffer.shared_->by_pointee.find(pointee);
  if (found == buffer.shared_->by_pointee.end()) return false;
  const arguments::ArgumentBuffer::Shared& shared = found->second;
  buffer.require_room(shared.word_bytes);
  buffer.outside_bytes_ += shared.word_bytes;
  buffer.trace_->put_repeat(shared.position, shared.number);
  return true;
}

void ArgumentWriter::change(Word* at, Word word) noexcept {
  lost_ = lost_ || !buffer_of(*this).trace_->change(at, word);
}

Word* ArgumentWriter::lose_track() noexcept {
  lost_ = true;
  return buffer_of(*this).trace_->baseline_begin();
}

Word* ArgumentWriter::skim_bytes(Word* at, const void* bytes, std::size_t size) noexcept {
  const std::size_t words = words_for(size);
  if (lost_ || words > static_cast<std::size_t>(buffer_of(*this).trace_->baseline_end() - at)) return lose_track();
  if (size == 0 || std::memcmp(at, bytes, size) == 0) return at + words;
  for (std::size_t i = 0; i < words; ++i) {
    const Word word = arguments::word_at(bytes, size, i * sizeof(Word));
    if (at[i] != word) change(at + i, word);
  }
  return at + words;
}

Word* ArgumentWriter::skim_snapshot(Word* at, const void* data, std::size_t count, std::size_t element_bytes) {
  // With the count of a walk that was accepted, the table is within the limits.
  if (lost_ || *at != count) return lose_track();
  const arguments::Snapshot& snapshot = buffer_of(*this).next_snapshot(data, count * element_bytes);
  if (at[1] != address_word(&snapshot)) change(at + 1, address_word(&snapshot));
  if (at[2] != snapshot.version) change(at + 2, snapshot.version);
  return at + 3;
}

Word ArgumentWriter::number_of(Pointee pointee) const noexcept {
  const auto& objects = buffer_of(*this).shared_->by_pointee;
  const auto found = objects.find(pointee);
  return found == objects.end() ? 0 : found->second.number;
}

void ArgumentWriter::abandon_skim() {
  lost_ = true;
  throw arguments::SkimAbandoned{};
}

FrozenArguments freeze(Arguments value) {
  auto buffer = std::make_shared<arguments::ArgumentBuffer>();
  buffer->walk(value, arguments::ArgumentBuffer::Retain::buffers);
  const ArgumentWriter::Start size = buffer->start();
  return {std::move(buffer), arguments::next_serial(), size.bytes - size.snapshot_bytes};
}

}  // namespace kiln::detail
