#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/backends/cuda/ptx/stack_object.hpp"

namespace kiln::cuda::ptx {

/// What loads see, and which tables they read divergently. Objects are numbered: the heap, the tables, then the stack.
class Memory {
 public:
  /// `tables` has the space of each. `revisit` is called for a site whose reads may now give more.
  Memory(std::vector<StateSpace> tables, Lattice& lattice, Budget& budget, std::function<void(Site)> revisit);

  [[nodiscard]] static Index table_object(Index table) { return table + 1; }
  [[nodiscard]] const std::vector<bool>& divergent_tables() const { return divergent_; }

  /// Adds a function's variables for one context, and returns the number of the first.
  Index allocate(std::span<const Variable> variables, Index context);

  /// Which stores only some threads make: those to the variables of the context that stores, and those to others.
  struct Partial {
    bool own = false;
    bool others = false;
  };

  [[nodiscard]] Value load(const Value& address, StateSpace space, Index size, Site site);
  void store(const Value& address, StateSpace space, Index size, const Value& value, Site site, Partial partial);
  /// Passes an argument or a result for the call at `reader`.
  void copy(Index to, Index from, Site reader, Site writer, Variance floor);
  /// Notes that the heap may hold these addresses.
  void publish(Targets targets);
  /// Assumes the worst of code that can't be seen, and that can reach these objects.
  void expose(Targets targets, Site site);
  /// Fills a variable with something that depends on the thread.
  void clobber(Index object, Site site);

 private:
  struct Object {
    StackObject contents;
    Variable variable = Variable::local;
    Index context = none;
    std::vector<Site> readers;
  };

  [[nodiscard]] bool on_stack(Index object) const { return object > tables_.size(); }
  [[nodiscard]] Value read(Index object, const Extent& extent, Site site);
  void write(Index object, const Extent& extent, const StackObject::Store& store);
  void watch(Index object, Site site);
  void changed(Index object);

  std::vector<StateSpace> tables_;
  Lattice& lattice_;
  Budget& budget_;
  std::function<void(Site)> revisit_;
  std::vector<bool> divergent_;
  std::vector<Object> objects_;
  Targets published_ = Targets::nothing;
};

}  // namespace kiln::cuda::ptx
