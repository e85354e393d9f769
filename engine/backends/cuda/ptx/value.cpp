#include "engine/backends/cuda/ptx/value.hpp"

#include <algorithm>
#include <iterator>

namespace kiln::cuda::ptx {

Value Value::at_least(Variance floor) const { return {std::max(variance, floor), exact, points_to, offset}; }

Value Value::displaced(std::int64_t bytes) const {
  Value moved = *this;
  return exact && !__builtin_add_overflow(offset, bytes, &moved.offset) ? moved : inexact();
}

PointsTo Lattice::intern(std::vector<Index> sorted) {
  budget_.spend(sorted.size());
  const auto [it, added] = ids_.try_emplace(std::move(sorted), PointsTo{count(sets_)});
  if (added) sets_.push_back(&it->first);
  return it->second;
}

PointsTo Lattice::unite(PointsTo a, PointsTo b) {
  if (a == b || b == PointsTo::nothing) return a;
  if (a == PointsTo::nothing) return b;
  std::vector<Index> both;
  std::ranges::set_union(objects(a), objects(b), std::back_inserter(both));
  return intern(std::move(both));
}

Value Lattice::join(const Value& a, const Value& b, Variance selector) {
  if (a.unset() || b.unset()) return a.unset() ? b : a;
  if (a == b && a.constant()) return a;
  Value merged = combine(a, b).at_least(selector);
  if (a.points_to != b.points_to) {
    merged = merged.at_least(Variance::uniform);
    // An address of unknown origin that isn't null is taken to point into the heap.
    const auto unknown = [](const Value& value) { return value.points_to == PointsTo::nothing && !value.exact; };
    if (unknown(a) || unknown(b)) merged.points_to = unite(merged.points_to, only(heap));
  }
  if (a.exact && b.exact && a.offset == b.offset) {
    merged.exact = true;
    merged.offset = a.offset;
  }
  return merged;
}

Value Lattice::combine(const Value& a, const Value& b) {
  return {std::max(a.variance, b.variance), false, unite(a.points_to, b.points_to)};
}

Value Lattice::sum(const Value& a, const Value& b) {
  if (b.number()) return a.displaced(b.offset);
  if (a.number()) return b.displaced(a.offset);
  return combine(a, b);
}

}  // namespace kiln::cuda::ptx
