#include "engine/runtime/device_copies.hpp"

#include <algorithm>

namespace kiln::runtime {
namespace {

/// A larger spill has one resident: sending what changed costs less than a second copy of it all.
constexpr std::size_t max_repeated_bytes = std::size_t{256} * 1024;
/// A spill this small gets its second resident without waiting to see a state return.
constexpr std::size_t max_eager_bytes = std::size_t{16} * 1024;

}  // namespace

inline const DeviceCopies::Kept* DeviceCopies::basis_of(const Packing& packing,
                                                        const arguments::ArgumentRecording& trace) const {
  for (const std::unique_ptr<Kept>& kept : residents_) {
    if (kept->generation == trace.basis() && kept->resident.is_for(packing)) return kept.get();
  }
  return nullptr;
}

Word DeviceCopies::fingerprint_of(const Packing& packing, const arguments::ArgumentRecording& trace) const {
  const std::vector<Word>& mask = packing.program.signature_and_spill;
  const Kept* basis = basis_of(packing, trace);
  if (basis == nullptr) return arguments::fingerprint(trace.words().data(), mask);
  Word sum = basis->fingerprint;
  for (const auto [position, in_baseline, bits] : trace.changes()) {
    const Word now = trace.words()[position];
    sum += arguments::fingerprint_term(position, now & mask[position]) -
           arguments::fingerprint_term(position, (now ^ bits) & mask[position]);
  }
  return sum;
}

DeviceCopy* DeviceCopies::find(const Packing& packing, const arguments::ArgumentRecording& trace) {
  const Word* words = trace.words().data();
  const Word* mask = packing.program.signature_and_spill.data();
  const auto changes = trace.changes();
  const auto telling = std::ranges::find_if(changes, [mask](const arguments::ArgumentRecording::Change& change) {
    return (change.bits & mask[change.position]) != 0;
  });
  if (telling == changes.end()) {
    if (const Kept* basis = basis_of(packing, trace)) return &bring_to_front(*basis, trace);
  }
  // Where the walk has just changed is where a resident most likely differs from it.
  const std::size_t likely = telling == changes.end() ? 0 : telling->position;
  for (const std::unique_ptr<Kept>& kept : residents_) {
    const DeviceCopy& resident = kept->resident;
    if (!resident.is_for(packing)) continue;
    if (likely != 0 && ((words[likely] ^ resident.words()[likely]) & mask[likely]) != 0) continue;
    if (resident.holds(packing, words)) return &bring_to_front(*kept, trace);
  }
  return nullptr;
}

DeviceCopy& DeviceCopies::make_room(const Packing& packing, const arguments::ArgumentRecording& trace) {
  const layout::PackProgram& program = packing.program;
  const std::size_t bytes = program.of(Space::constant).bytes + program.of(Space::global).bytes;
  const bool has_tables = !program.of(Space::constant).tables.empty() || !program.of(Space::global).tables.empty();
  bool returning = false;
  Word state = 0;
  if (bytes != 0 && bytes <= max_repeated_bytes) {
    state = fingerprint_of(packing, trace);
    returning = std::ranges::find(recent_states_, state) != recent_states_.end();
    recent_states_[states_seen_++ % recent_states_.size()] = state;
  }
  const bool eager = residents_.size() == 1 && bytes != 0 && bytes <= max_eager_bytes && !has_tables;
  const bool add = residents_.empty() || eager || (returning && residents_.size() < max_residents);
  if (add) residents_.push_back(std::make_unique<Kept>(Kept{DeviceCopy(device_, variant_->module_on(device_))}));
  // A new state differs least from the last one.
  Kept& kept = add || returning ? *residents_.back() : *residents_.front();
  kept.fingerprint = state;
  return bring_to_front(kept, trace);
}

DeviceCopy& DeviceCopies::bring_to_front(const Kept& kept, const arguments::ArgumentRecording& trace) {
  for (std::size_t i = 1; residents_.front().get() != &kept; ++i) residents_.front().swap(residents_[i]);
  residents_.front()->generation = trace.generation();
  return residents_.front()->resident;
}

}  // namespace kiln::runtime
