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

Resident* Residency::find(const Packing& packing, const Word* words) {
  for (std::size_t i = 0; i < residents_.size(); ++i) {
    if (residents_[i]->holds(packing, words)) return &bring_to_front(i);
  }
  return nullptr;
}

Resident& Residency::make_room(const Packing& packing, const Word* words) {
  const closure::PackProgram& program = packing.program;
  const std::size_t bytes = program.of(Space::constant).bytes + program.of(Space::global).bytes;
  const bool has_tables = !program.of(Space::constant).tables.empty() || !program.of(Space::global).tables.empty();
  bool returning = false;
  if (bytes != 0 && bytes <= max_repeated_bytes) {
    const Word state = closure::fingerprint(words, program.signature_and_spill);
    returning = std::ranges::find(recent_states_, state) != recent_states_.end();
    recent_states_[states_seen_++ % recent_states_.size()] = state;
  }
  const bool eager = residents_.size() == 1 && bytes != 0 && bytes <= max_eager_bytes && !has_tables;
  if (residents_.empty() || eager || (returning && residents_.size() < max_residents)) {
    residents_.push_back(std::make_unique<Resident>(device_, variant_->module_on(device_)));
    return bring_to_front(residents_.size() - 1);
  }
  // A new state differs least from the last one.
  return bring_to_front(returning ? residents_.size() - 1 : 0);
}

Resident& Residency::bring_to_front(std::size_t position) {
  for (; position > 0; --position) residents_[position].swap(residents_[position - 1]);
  return *residents_.front();
}

}  // namespace kiln::runtime
