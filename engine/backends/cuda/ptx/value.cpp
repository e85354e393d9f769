#include "engine/backends/cuda/ptx/value.hpp"

#include <algorithm>
#include <iterator>

namespace kiln::cuda::ptx {

Value Value::at_least(Variance floor) const { return {std::max(variance, floor), exact, targets, offset}; }

Value Value::displaced(std::int64_t bytes) const {
  Value moved = *this;
  return exact && !__builtin_add_overflow(offset, bytes, &moved.offset) ? moved : inexact();
}

Targets Lattice::intern(std::vector<Index> sorted) {
  budget_.spend(sorted.size());
  const auto [it, added] = ids_.try_emplace(std::move(sorted), Targets{count(sets_)});
  if (added) sets_.push_back(&it->first);
  return it->second;
}

Targets Lattice::unite(Targets a, Targets b) {
  if (a == b || b == Targets::nothing) return a;
  if (a == Targets::nothing) return b;
  std::vector<Index> both;
  std::ranges::set_union(objects(a), objects(b), std::back_inserter(both));
  return intern(std::move(both));
}

Value Lattice::either(const Value& a, const Value& b, Variance chooser) {
  if (a.unset() || b.unset()) return a.unset() ? b : a;
  if (a == b && a.constant()) return a;
  Value merged = mix(a, b).at_least(chooser);
  if (a.targets != b.targets) {
    merged = merged.at_least(Variance::uniform);
    // An address that came from nowhere known, and isn't null, lies in the heap.
    const auto foreign = [](const Value& value) { return value.targets == Targets::nothing && !value.exact; };
    if (foreign(a) || foreign(b)) merged.targets = unite(merged.targets, only(heap));
  }
  if (a.exact && b.exact && a.offset == b.offset) {
    merged.exact = true;
    merged.offset = a.offset;
  }
  return merged;
}

Value Lattice::mix(const Value& a, const Value& b) {
  return {std::max(a.variance, b.variance), false, unite(a.targets, b.targets)};
}

Value Lattice::sum(const Value& a, const Value& b) {
  if (b.number()) return a.displaced(b.offset);
  if (a.number()) return b.displaced(a.offset);
  return mix(a, b);
}

}  // namespace kiln::cuda::ptx
