#include "engine/backends/cuda/ptx/memory.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace kiln::cuda::ptx {
namespace {

Extent extent_at(const Value& address, Index size) { return address.exact ? Extent{address.offset, size} : Extent{}; }

}  // namespace

Memory::Memory(std::vector<StateSpace> tables, Lattice& lattice, Budget& budget, std::function<void(Site)> revisit)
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

Value Memory::load(const Value& address, StateSpace space, Index size, Site site) {
  if (address.unset()) return {};
  Value loaded;
  const auto may_be = [&](const Value& value) { loaded = lattice_.either(loaded, value, address.variance); };
  const auto from_heap = [&] {
    if (space == StateSpace::param) return may_be({Variance::fixed});
    // Threads that read one shared address together get one value, whoever wrote it. A local address is not shared.
    watch(heap, site);
    const Variance writable = space == StateSpace::local ? Variance::divergent : Variance::uniform;
    may_be({space == StateSpace::constant ? Variance::fixed : writable, false, published_});
  };

  if (space == StateSpace::global_or_shared) {
    from_heap();
  } else if (address.targets == Targets::nothing) {
    from_heap();
    if (space != StateSpace::generic && address.divergent()) {
      budget_.spend(tables_.size());
      for (Index table = 0; table < count(tables_); ++table)
        divergent_[table] = divergent_[table] || tables_[table] == space;
    }
  } else {
    for (const Index object : lattice_.objects(address.targets)) {
      budget_.spend();
      if (on_stack(object)) {
        may_be(read(object, extent_at(address, size), site));
      } else if (object == heap || space == StateSpace::local) {
        from_heap();
      } else {
        may_be({Variance::fixed});
        if (address.divergent()) divergent_[object - 1] = true;
      }
    }
  }
  return loaded.unset() && !address.divergent() ? loaded : loaded.at_least(address.variance);
}

void Memory::store(const Value& address, StateSpace space, Index size, const Value& value, Site site, Partial partial) {
  if (address.unset()) return;
  if (space == StateSpace::global_or_shared || address.targets == Targets::nothing) return publish(value.targets);
  for (const Index object : lattice_.objects(address.targets)) {
    budget_.spend();
    if (!on_stack(object)) {
      publish(value.targets);
      continue;
    }
    const Object& target = objects_[object];
    const bool own = target.variable == Variable::result || target.context == site.context;
    const bool skipped = target.variable != Variable::argument && (own ? partial.own : partial.others);
    write(object, extent_at(address, size), {value, site, skipped || address.divergent()});
  }
}

void Memory::copy(Index to, Index from, Site reader, Site writer, Variance floor) {
  watch(from, reader);
  budget_.spend(objects_[from].contents.cost({}));
  if (objects_[to].contents.copy_from(objects_[from].contents, writer, floor, lattice_)) changed(to);
}

void Memory::publish(Targets targets) {
  if (targets == Targets::nothing) return;
  const Targets all = lattice_.unite(published_, lattice_.unite(targets, lattice_.only(heap)));
  if (std::exchange(published_, all) != all) changed(heap);
}

void Memory::expose(Targets targets, Site site) {
  watch(heap, site);
  std::set<Index> seen;
  for (std::vector<Targets> pending{targets, published_}; !pending.empty();) {
    const Targets reached = pending.back();
    pending.pop_back();
    for (const Index object : lattice_.objects(reached)) {
      budget_.spend();
      if (object == heap || !seen.insert(object).second) continue;
      if (on_stack(object)) {
        pending.push_back(read(object, {}, site).targets);
        clobber(object, site);
      } else {
        divergent_[object - 1] = true;
      }
    }
  }
}

void Memory::clobber(Index object, Site site) { write(object, {}, {{Variance::divergent}, site}); }

Value Memory::read(Index object, const Extent& extent, Site site) {
  watch(object, site);
  budget_.spend(objects_[object].contents.cost(extent));
  return objects_[object].contents.read(extent, lattice_);
}

void Memory::write(Index object, const Extent& extent, const StackObject::Store& store) {
  if (objects_[object].contents.write(extent, store, lattice_)) changed(object);
}

void Memory::watch(Index object, Site site) {
  std::vector<Site>& readers = objects_[object].readers;
  if (readers.empty() || readers.back() != site) readers.push_back(site);
}

void Memory::changed(Index object) {
  for (const Site reader : std::exchange(objects_[object].readers, {})) revisit_(reader);
}

}  // namespace kiln::cuda::ptx
