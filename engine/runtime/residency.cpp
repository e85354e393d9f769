#include "engine/runtime/residency.hpp"

#include <algorithm>

namespace kiln::runtime {
namespace {

constexpr std::size_t max_residents = 4;
/// A larger spill has one resident: sending what changed costs less than a second copy of it all.
constexpr std::size_t max_repeated_bytes = std::size_t{256} * 1024;
/// A spill this small gets its second resident without waiting to see a state return.
constexpr std::size_t max_eager_bytes = std::size_t{16} * 1024;

}  // namespace

bool Residency::follows_last(const Packing& packing, const closure::WalkBuffer& walk) const {
  return !residents_.empty() && generation_ + 1 == walk.generation() && walk.changes() &&
         residents_.front()->resident.is_for(packing);
}

Word Residency::fingerprint_of(const Packing& packing, const closure::WalkBuffer& walk) const {
  const std::vector<Word>& mask = packing.program.signature_and_spill;
  if (!follows_last(packing, walk)) return closure::fingerprint(walk.words().data(), mask);
  Word sum = residents_.front()->fingerprint;
  const auto changes = *walk.changes();
  for (const auto [position, bits] : changes) {
    const Word now = walk.words()[position];
    sum += closure::fingerprint_term(position, now & mask[position]) -
           closure::fingerprint_term(position, (now ^ bits) & mask[position]);
  }
  return sum;
}

Resident* Residency::find(const Packing& packing, const closure::WalkBuffer& walk) {
  if (residents_.empty()) return nullptr;
  const Word* words = walk.words().data();
  const Word* mask = packing.program.signature_and_spill.data();
  const Kept& last = *residents_.front();
  const auto changes = walk.changes();
  const bool measured = follows_last(packing, walk);
  std::size_t distance = 0;
  if (measured) {
    for (const auto [position, bits] : *changes) distance += (bits & mask[position]) != 0 ? 1 : 0;
    if (distance == 0) return &bring_to_front(0, walk);
  }

  for (std::size_t i = measured ? 1 : 0; i < residents_.size(); ++i) {
    Kept& kept = *residents_[i];
    if (!kept.resident.is_for(packing)) continue;
    // At the same distance, and equal wherever the walk changed, it can differ nowhere else.
    const bool holds =
        measured && kept.neighbour == last.state
            ? kept.distance == distance &&
                  std::ranges::all_of(*changes,
                                      [&](const auto& change) {
                                        return ((words[change.position] ^ kept.resident.words()[change.position]) &
                                                mask[change.position]) == 0;
                                      })
            : kept.resident.holds(packing, words);
    if (!holds) continue;
    if (measured) {
      kept.neighbour = last.state;
      kept.distance = distance;
    }
    return &bring_to_front(i, walk);
  }
  return nullptr;
}

Resident& Residency::make_room(const Packing& packing, const closure::WalkBuffer& walk) {
  const closure::PackProgram& program = packing.program;
  const std::size_t bytes = program.of(Space::constant).bytes + program.of(Space::global).bytes;
  const bool has_tables = !program.of(Space::constant).tables.empty() || !program.of(Space::global).tables.empty();
  bool returning = false;
  Word state = 0;
  if (bytes != 0 && bytes <= max_repeated_bytes) {
    state = fingerprint_of(packing, walk);
    returning = std::ranges::find(recent_states_, state) != recent_states_.end();
    recent_states_[states_seen_++ % recent_states_.size()] = state;
  }
  const bool eager = residents_.size() == 1 && bytes != 0 && bytes <= max_eager_bytes && !has_tables;
  if (residents_.empty() || eager || (returning && residents_.size() < max_residents)) {
    residents_.push_back(std::make_unique<Kept>(Kept{Resident(device_, variant_->module_on(device_))}));
    return refill(residents_.size() - 1, state, walk);
  }
  // A new state differs least from the last one.
  return refill(returning ? residents_.size() - 1 : 0, state, walk);
}

Resident& Residency::refill(std::size_t position, Word fingerprint, const closure::WalkBuffer& walk) {
  residents_[position]->state = ++last_state_;
  residents_[position]->neighbour = 0;
  residents_[position]->fingerprint = fingerprint;
  return bring_to_front(position, walk);
}

Resident& Residency::bring_to_front(std::size_t position, const closure::WalkBuffer& walk) {
  for (; position > 0; --position) residents_[position].swap(residents_[position - 1]);
  generation_ = walk.generation();
  return residents_.front()->resident;
}

}  // namespace kiln::runtime
