#include "engine/backends/cuda/ptx/stack_object.hpp"

#include <algorithm>

namespace kiln::cuda::ptx {
namespace {

using Store = StackObject::Store;

constexpr std::int64_t widest_element = 16;

bool is_located(const Extent& extent) { return extent.offset && *extent.offset >= 0 && *extent.offset < none; }

/// What bytes hold that both stores write.
Store overlay(const Store& a, const Store& b, Lattice& lattice) {
  if (a.value.unset() || b.value.unset()) return a.value.unset() ? b : a;
  const bool one_site = a.site == b.site;
  return {lattice.either(a.value, b.value, one_site ? Variance::fixed : Variance::uniform), one_site ? a.site : Site{},
          a.partial || b.partial};
}

/// A thread that skips a store keeps an older value, which is the same only if just one is ever stored.
Value observed(const Store& store) {
  const bool stale = store.partial && store.value.variance == Variance::uniform;
  return stale ? store.value.at_least(Variance::divergent) : store.value;
}

}  // namespace

bool StackObject::write(const Extent& extent, const Store& store, Lattice& lattice) {
  if (store.value.unset()) return false;
  Store& held = is_located(extent) ? members_[{*extent.offset, extent.size}] : anywhere_;
  const Store merged = overlay(held, store, lattice);
  return std::exchange(held, merged) != merged;
}

bool StackObject::copy_from(const StackObject& source, Site site, Variance floor, Lattice& lattice) {
  const auto copy = [&](const Extent& extent, const Store& store) {
    return !store.value.unset() && write(extent, {observed(store).at_least(floor), site}, lattice);
  };
  bool changed = copy({}, source.anywhere_);
  for (const auto& [place, store] : source.members_) changed |= copy({place.first, place.second}, store);
  return changed;
}

Value StackObject::read(const Extent& extent, Lattice& lattice) const {
  if (!is_located(extent)) {
    Value any = observed(anywhere_);
    std::int64_t covered = 0;
    Store run;  // Of members that overlap one another.
    for (const auto& [place, store] : members_) {
      run = overlay(place.first < covered ? run : anywhere_, store, lattice);
      covered = std::max(covered, place.first + place.second);
      any = lattice.either(any, observed(run), Variance::uniform);
    }
    return any;
  }
  const std::int64_t begin = *extent.offset;
  Store found = anywhere_;
  for (auto it = members_.lower_bound({begin - widest_element, 0}); it != members_.end(); ++it) {
    const auto [offset, size] = it->first;
    if (offset >= begin + extent.size) break;
    if (offset + size <= begin) continue;
    Store part = it->second;
    if (offset != begin || size != extent.size) part.value = part.value.inexact();
    found = overlay(found, part, lattice);
  }
  return observed(found);
}

}  // namespace kiln::cuda::ptx
