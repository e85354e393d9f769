#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/backends/cuda/ptx/value.hpp"

namespace kiln::cuda::ptx {

/// An instruction in one calling context.
struct ProgramPoint {
  Index context = none;
  Index instruction = none;

  friend bool operator==(const ProgramPoint&, const ProgramPoint&) = default;
};

/// A range of bytes in an object. With no offset, it may be anywhere in the object.
struct Extent {
  std::optional<std::int64_t> offset;
  Index size = 0;
};

/// Everything that is ever stored in one of a thread's stack variables. Members are told apart by their offsets, but
/// the order of the stores is ignored.
class StackObject {
 public:
  struct Store {
    Value value;
    ProgramPoint point;
    bool partial = false;  ///< Some of the threads that may read the bytes skip this store.

    friend bool operator==(const Store&, const Store&) = default;
  };

  /// These two return whether the contents changed.
  bool write(const Extent& extent, const Store& store, Lattice& lattice);
  bool copy_from(const StackObject& source, ProgramPoint point, Variance floor, Lattice& lattice);

  [[nodiscard]] Value read(const Extent& extent, Lattice& lattice) const;
  /// The most steps that reading `extent` takes.
  [[nodiscard]] std::size_t cost(const Extent& extent) const { return extent.offset ? 1 : 1 + members_.size(); }

 private:
  std::map<std::pair<std::int64_t, Index>, Store> members_;  ///< By offset and size.
  Store anywhere_;                                           ///< The stores whose offset is unknown.
};

/// The analysis's model of memory. It says what a load may return, and notes which tables are read divergently. Memory
/// is a list of objects: first the heap, then the tables, then the stack variables of every context.
class Memory {
 public:
  /// `tables` has the state space of each table. `revisit` is called for each load whose result may have changed.
  Memory(std::vector<StateSpace> tables, Lattice& lattice, Budget& budget, std::function<void(ProgramPoint)> revisit);

  [[nodiscard]] static Index table_object(Index table) { return table + 1; }
  [[nodiscard]] const std::vector<bool>& divergent_tables() const { return divergent_; }

  /// Adds a function's variables for one context, and returns the number of the first.
  Index allocate(std::span<const Variable> variables, Index context);

  /// Whether only some threads make a store, as seen by the storing function's own variables and by those of others.
  struct Partial {
    bool own = false;
    bool others = false;
  };

  [[nodiscard]] Value load(const Value& address, StateSpace space, Index size, ProgramPoint point);
  void store(const Value& address, StateSpace space, Index size, const Value& value, ProgramPoint point,
             Partial partial);
  /// Copies an argument or a result of the call at `reader`. The copy has at least the variance `floor`.
  void copy(Index to, Index from, ProgramPoint reader, ProgramPoint writer, Variance floor);
  /// Notes that these addresses escape, so that any load from the heap may return one.
  void escape(PointsTo targets);
  /// Assumes that unknown code reads and writes these objects divergently, and all that they or the heap point to.
  void expose_to_unknown_code(PointsTo targets, ProgramPoint point);
  /// Fills a variable with a divergent value.
  void clobber(Index object, ProgramPoint point);

 private:
  struct Object {
    StackObject contents;
    Variable variable = Variable::local;
    Index context = none;
    std::vector<ProgramPoint> readers;
  };

  [[nodiscard]] bool on_stack(Index object) const { return object > tables_.size(); }
  [[nodiscard]] Value read(Index object, const Extent& extent, ProgramPoint point);
  void write(Index object, const Extent& extent, const StackObject::Store& store);
  void watch(Index object, ProgramPoint point);
  void changed(Index object);

  std::vector<StateSpace> tables_;
  Lattice& lattice_;
  Budget& budget_;
  std::function<void(ProgramPoint)> revisit_;
  std::vector<bool> divergent_;
  std::vector<Object> objects_;
  PointsTo escaped_ = PointsTo::nothing;
};

}  // namespace kiln::cuda::ptx
