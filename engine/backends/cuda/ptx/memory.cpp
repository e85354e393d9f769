#include "engine/backends/cuda/ptx/memory.hpp"

#include <algorithm>
#include <set>

namespace kiln::cuda::ptx {
namespace {

using Store = StackObject::Store;

constexpr std::int64_t widest_element = 16;

bool is_located(const Extent& extent) { return extent.offset && *extent.offset >= 0 && *extent.offset < none; }

/// Merges two stores to the same bytes.
Store overlay(const Store& a, const Store& b, Lattice& lattice) {
  if (a.value.unset() || b.value.unset()) return a.value.unset() ? b : a;
  const bool same_point = a.point == b.point;
  return {lattice.join(a.value, b.value, same_point ? Variance::invariant : Variance::uniform),
          same_point ? a.point : ProgramPoint{}, a.partial || b.partial};
}

/// The value that a load sees. A thread that skipped the store has an older value, so threads agree only if the stored
/// value never changes.
Value observed(const Store& store) {
  const bool stale = store.partial && store.value.variance == Variance::uniform;
  return stale ? store.value.at_least(Variance::divergent) : store.value;
}

Extent extent_at(const Value& address, Index size) { return address.exact ? Extent{address.offset, size} : Extent{}; }

}  // namespace

bool StackObject::write(const Extent& extent, const Store& store, Lattice& lattice) {
  if (store.value.unset()) return false;
  Store& held = is_located(extent) ? members_[{*extent.offset, extent.size}] : anywhere_;
  const Store merged = overlay(held, store, lattice);
  return std::exchange(held, merged) != merged;
}

bool StackObject::copy_from(const StackObject& source, ProgramPoint point, Variance floor, Lattice& lattice) {
  const auto copy = [&](const Extent& extent, const Store& store) {
    return !store.value.unset() && write(extent, {observed(store).at_least(floor), point}, lattice);
  };
  bool changed = copy({}, source.anywhere_);
  for (const auto& [place, store] : source.members_) changed |= copy({place.first, place.second}, store);
  return changed;
}

Value StackObject::read(const Extent& extent, Lattice& lattice) const {
  if (!is_located(extent)) {
    Value any = observed(anywhere_);
    std::int64_t covered = 0;
    Store run;  // The latest members that overlap one another, merged.
    for (const auto& [place, store] : members_) {
      run = overlay(place.first < covered ? run : anywhere_, store, lattice);
      covered = std::max(covered, place.first + place.second);
      any = lattice.join(any, observed(run), Variance::uniform);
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

Memory::Memory(std::vector<StateSpace> tables, Lattice& lattice, Budget& budget,
               std::function<void(ProgramPoint)> revisit)
    : tables_(std::move(tables)),
      lattice_(lattice),
      budget_(budget),
      revisit_(std::move(revisit)),
      divergent_(tables_.size()),
      objects_(1 + tables_.size()) {}

Index Memory::allocate(std::span<const Variable> variables, Index context) {
  budget_.spend(variables.size());
  const Index first = count(objects_);
  for (const Variable variable : variables) objects_.push_back({{}, variable, context, {}});
  return first;
}

Value Memory::load(const Value& address, StateSpace space, Index size, ProgramPoint point) {
  if (address.unset()) return {};
  Value loaded;
  const auto may_be = [&](const Value& value) { loaded = lattice_.join(loaded, value, address.variance); };
  const auto from_heap = [&] {
    if (space == StateSpace::param) return may_be({Variance::invariant});
    // Threads that read one address together get one value, except in local memory, where each has its own copy.
    watch(heap, point);
    const Variance writable = space == StateSpace::local ? Variance::divergent : Variance::uniform;
    may_be({space == StateSpace::constant ? Variance::invariant : writable, false, escaped_});
  };

  if (space == StateSpace::global_or_shared) {
    from_heap();
  } else if (address.points_to == PointsTo::nothing) {
    from_heap();
    if (space != StateSpace::generic && address.divergent()) {
      budget_.spend(tables_.size());
      for (Index table = 0; table < count(tables_); ++table)
        divergent_[table] = divergent_[table] || tables_[table] == space;
    }
  } else {
    for (const Index object : lattice_.objects(address.points_to)) {
      budget_.spend();
      if (on_stack(object)) {
        may_be(read(object, extent_at(address, size), point));
      } else if (object == heap || space == StateSpace::local) {
        from_heap();
      } else {
        may_be({Variance::invariant});
        if (address.divergent()) divergent_[object - 1] = true;
      }
    }
  }
  return loaded.unset() && !address.divergent() ? loaded : loaded.at_least(address.variance);
}

void Memory::store(const Value& address, StateSpace space, Index size, const Value& value, ProgramPoint point,
                   Partial partial) {
  if (address.unset()) return;
  if (space == StateSpace::global_or_shared || address.points_to == PointsTo::nothing) return escape(value.points_to);
  for (const Index object : lattice_.objects(address.points_to)) {
    budget_.spend();
    if (!on_stack(object)) {
      escape(value.points_to);
      continue;
    }
    const Object& target = objects_[object];
    const bool own = target.variable == Variable::result || target.context == point.context;
    const bool skipped = target.variable != Variable::argument && (own ? partial.own : partial.others);
    write(object, extent_at(address, size), {value, point, skipped || address.divergent()});
  }
}

void Memory::copy(Index to, Index from, ProgramPoint reader, ProgramPoint writer, Variance floor) {
  watch(from, reader);
  budget_.spend(objects_[from].contents.cost({}));
  if (objects_[to].contents.copy_from(objects_[from].contents, writer, floor, lattice_)) changed(to);
}

void Memory::escape(PointsTo targets) {
  if (targets == PointsTo::nothing) return;
  const PointsTo all = lattice_.unite(escaped_, lattice_.unite(targets, lattice_.only(heap)));
  if (std::exchange(escaped_, all) != all) changed(heap);
}

void Memory::expose_to_unknown_code(PointsTo targets, ProgramPoint point) {
  watch(heap, point);
  std::set<Index> seen;
  for (std::vector<PointsTo> pending{targets, escaped_}; !pending.empty();) {
    const PointsTo reached = pending.back();
    pending.pop_back();
    for (const Index object : lattice_.objects(reached)) {
      budget_.spend();
      if (object == heap || !seen.insert(object).second) continue;
      if (on_stack(object)) {
        pending.push_back(read(object, {}, point).points_to);
        clobber(object, point);
      } else {
        divergent_[object - 1] = true;
      }
    }
  }
}

void Memory::clobber(Index object, ProgramPoint point) { write(object, {}, {{Variance::divergent}, point}); }

Value Memory::read(Index object, const Extent& extent, ProgramPoint point) {
  watch(object, point);
  budget_.spend(objects_[object].contents.cost(extent));
  return objects_[object].contents.read(extent, lattice_);
}

void Memory::write(Index object, const Extent& extent, const Store& store) {
  if (objects_[object].contents.write(extent, store, lattice_)) changed(object);
}

void Memory::watch(Index object, ProgramPoint point) {
  std::vector<ProgramPoint>& readers = objects_[object].readers;
  if (readers.empty() || readers.back() != point) readers.push_back(point);
}

void Memory::changed(Index object) {
  for (const ProgramPoint reader : std::exchange(objects_[object].readers, {})) revisit_(reader);
}

}  // namespace kiln::cuda::ptx
