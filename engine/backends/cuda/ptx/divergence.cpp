#include "engine/backends/cuda/ptx/divergence.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <queue>
#include <utility>

#include "engine/backends/cuda/ptx/memory.hpp"
#include "engine/backends/cuda/ptx/parser.hpp"
#include "engine/backends/cuda/ptx/reconvergence.hpp"

namespace kiln::cuda::ptx {
namespace {

using Kind = Operand::Kind;

/// A function is analysed afresh for each call, until the copies hold this many instructions. After that, further calls
/// are merged into the function's latest context.
constexpr std::size_t max_cloned_instructions = 100'000;

/// The state of the analysis for one function, as reached by one chain of calls.
struct Context {
  Index function;
  Index caller;
  const SsaFunction& ssa;
  Reconvergence control;
  Index first_object;
  std::vector<Value> registers;
  std::vector<bool> queued;
  bool partial = false;                                ///< Only some threads of a warp make the call.
  bool merged = false;                                 ///< It stands for several calls, as in recursion.
  std::map<std::pair<Index, Index>, Index> callees{};  ///< Contexts, by call instruction and function.
};

/// Whether it is a function of the CUDA runtime that leaves the caller's memory alone.
bool is_harmless(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail";
}

/// A worklist solver. It first assumes that all threads agree on every value, and evaluates an instruction again
/// whenever one of its inputs rises in the lattice.
class Solver {
 public:
  Solver(const Module& module, std::span<const Index> tables, Budget& budget)
      : module_(module),
        budget_(budget),
        lattice_(budget),
        memory_(spaces_of(module, tables), lattice_, budget, [this](ProgramPoint point) { enqueue(point); }),
        addresses_(module.globals.size(), {Variance::invariant, false, lattice_.only(heap)}),
        ssa_(module.functions.size()),
        latest_context_(module.functions.size(), none) {
    for (Index table = 0; table < count(tables); ++table) {
      addresses_[tables[table]] = {Variance::invariant, true, lattice_.only(Memory::table_object(table))};
      if (module.globals[tables[table]].in_initializer) memory_.escape(addresses_[tables[table]].points_to);
    }
    // A function's address points to an empty object, so that the points-to sets also resolve indirect calls.
    for (Index id = 0; id < count(module.globals); ++id) {
      if (!module.globals[id].address_taken || module.globals[id].function == none) continue;
      const Index object = memory_.allocate(std::array{Variable::local}, none);
      addresses_[id] = {Variance::invariant, true, lattice_.only(object)};
      indirect_targets_.emplace_back(object, module.globals[id].function);
    }
  }

  std::vector<bool> solve(Index entry) {
    add_context(entry, none);
    while (!queue_.empty()) {
      point_ = {queue_.top().first, ~queue_.top().second};
      queue_.pop();
      context().queued[point_.instruction] = false;
      evaluate(code().instructions[point_.instruction]);
    }
    return memory_.divergent_tables();
  }

 private:
  static std::vector<StateSpace> spaces_of(const Module& module, std::span<const Index> tables) {
    std::vector<StateSpace> spaces;
    for (const Index table : tables) spaces.push_back(module.globals[table].space);
    return spaces;
  }

  Context& context() { return *contexts_[point_.context]; }
  const Code& code() { return context().ssa.code; }
  Index block() { return context().ssa.block_of[point_.instruction]; }

  void enqueue(ProgramPoint point) {
    budget_.spend();
    if (contexts_[point.context]->queued[point.instruction]) return;
    contexts_[point.context]->queued[point.instruction] = true;
    queue_.emplace(point.context, ~point.instruction);
  }

  void enqueue_all(Index id) {
    for (Index i = 0; i < count(contexts_[id]->queued); ++i) enqueue({id, i});
  }

  Index add_context(Index function, Index caller) {
    if (!ssa_[function]) ssa_[function] = std::make_unique<SsaFunction>(module_.functions[function], budget_);
    const SsaFunction& ssa = *ssa_[function];
    const Index id = count(contexts_);
    if (latest_context_[function] != none) cloned_ += ssa.code.instructions.size() + 1;
    contexts_.push_back(std::make_unique<Context>(Context{
        function, caller, ssa, Reconvergence(ssa, budget_), memory_.allocate(module_.functions[function].variables, id),
        std::vector<Value>(ssa.registers.size()), std::vector<bool>(ssa.code.instructions.size())}));
    enqueue_all(id);
    return latest_context_[function] = id;
  }

  /// The context in which the current call runs `function`. A recursive call reuses the context that it came from.
  Index callee_context(Index function) {
    const auto [it, added] = context().callees.try_emplace({point_.instruction, function}, none);
    if (!added) return it->second;
    Index id = point_.context;
    for (; id != none && contexts_[id]->function != function; id = contexts_[id]->caller) budget_.spend();
    if (id == none && cloned_ > max_cloned_instructions) id = latest_context_[function];
    if (id == none) return it->second = add_context(function, point_.context);
    if (!std::exchange(contexts_[id]->merged, true)) enqueue_all(id);
    return it->second = id;
  }

  Index object_of(const Operand& variable) { return context().first_object + variable.id; }

  Value value_of(const Operand& operand) {
    switch (operand.kind) {
      case Kind::reg: {
        const Value value = context().registers[operand.id].displaced(operand.offset);
        // Threads that leave a loop in different iterations disagree afterwards on what was uniform inside it.
        const bool after_divergent_loop =
            value.variance == Variance::uniform &&
            context().control.leaves_divergent_loop(context().ssa.registers[operand.id].block, block());
        return after_divergent_loop ? value.at_least(Variance::divergent) : value;
      }
      case Kind::number: return {Variance::invariant, true, PointsTo::nothing, operand.offset};
      case Kind::variable: return {Variance::invariant, true, lattice_.only(object_of(operand)), operand.offset};
      case Kind::global: return addresses_[operand.id].displaced(operand.offset);
      case Kind::label:
      case Kind::invariant: return {Variance::invariant};
      case Kind::varying: break;
    }
    return {Variance::divergent};
  }

  Value combine_all(std::span<const Operand> operands) {
    Value combined;
    for (const Operand& operand : operands) combined = lattice_.combine(combined, value_of(operand));
    return combined;
  }

  Variance guard_of(const Instruction& in) {
    return in.guarded ? value_of(code().guard(in)).variance : Variance::invariant;
  }

  Memory::Partial partial(const Instruction& in) {
    const bool here = context().control.partial(block()) || guard_of(in) == Variance::divergent;
    const bool anywhere = here || context().partial;
    // A merged context can't tell its own variables from those of another call.
    return {context().merged && in.space != StateSpace::param ? anywhere : here, anywhere};
  }

  /// Raises a result to include `value`, and queues its readers if that changed it.
  void assign(const Instruction& in, Index result, Value value) {
    const Operand& reg = code().results(in)[result];
    if (!reg.is_reg()) return;
    if (in.guarded) {
      value = lattice_.join(value, value_of(code().old_value(in, result)), std::max(guard_of(in), Variance::uniform));
    }
    Value& held = context().registers[reg.id];
    value = lattice_.join(held, value);
    if (std::exchange(held, value) == value) return;
    for (const Index reader : context().ssa.registers[reg.id].readers) enqueue({point_.context, reader});
  }

  void assign_all(const Instruction& in, const Value& value) {
    for (Index result = 0; result < in.results; ++result) assign(in, result, value);
  }

  void evaluate(const Instruction& in) {
    budget_.spend(in.results + in.reads());
    const auto inputs = code().inputs(in);
    switch (in.op) {
      case Op::copy: return assign_all(in, value_of(inputs[0]));
      case Op::add: return assign_all(in, lattice_.sum(value_of(inputs[0]), value_of(inputs[1])));
      case Op::bit_or: return assign_all(in, bit_or(value_of(inputs[0]), value_of(inputs[1])));
      case Op::compute: return assign_all(in, combine_all(inputs));
      case Op::compare: return assign_all(in, {combine_all(inputs).variance});
      case Op::select: {
        const Variance selector = std::max(value_of(inputs[2]).variance, Variance::uniform);
        return assign_all(in, lattice_.join(value_of(inputs[0]), value_of(inputs[1]), selector));
      }
      case Op::warp_wide: return assign_all(in, combine_all(inputs).at_least(Variance::divergent));
      case Op::phi: return assign_all(in, phi(inputs));
      case Op::load: return load(in, value_of(inputs[0]));
      case Op::store: return store(in, value_of(inputs[0]), inputs.subspan(1));
      case Op::atomic: return atomic(in, value_of(inputs[0]).inexact(), combine_all(inputs.subspan(1)));
      case Op::branch: return branch(in);
      case Op::call: return call(in, inputs[0]);
      case Op::unknown: return unknown(in);
      case Op::stop:
      case Op::no_effect: return;
    }
  }

  /// An `or` with a number whose bits the other operand lacks is an addition.
  Value bit_or(const Value& a, const Value& b) {
    const bool adds = b.number() && (a.unset() || (a.exact && (a.offset & b.offset) == 0));
    return adds ? lattice_.sum(a, b) : lattice_.combine(a, b);
  }

  /// Forward edges and back edges are merged apart, since all threads enter a loop's first iteration together.
  Value phi(std::span<const Operand> inputs) {
    const std::vector<Index>& from = context().ssa.flow.blocks[block()].predecessors;
    const auto forward = static_cast<std::size_t>(std::ranges::lower_bound(from, block()) - from.begin());
    const auto merge = [&](std::span<const Operand> edges, bool back_edges) {
      const Variance selector =
          context().control.joins_at(block(), back_edges) ? Variance::divergent : Variance::uniform;
      Value merged;
      for (const Operand& edge : edges) {
        if (merged.unset() || edge.id != edges.front().id) merged = lattice_.join(merged, value_of(edge), selector);
      }
      return merged;
    };
    const Variance iteration = context().control.joins_anywhere() ? Variance::divergent : Variance::uniform;
    return lattice_.join(merge(inputs.first(forward), false), merge(inputs.subspan(forward), true), iteration);
  }

  void load(const Instruction& in, const Value& address) {
    for (Index i = 0; i < in.results; ++i) {
      const Value value = memory_.load(address.displaced(std::int64_t{i} * in.width), in.space, in.width, point_);
      assign(in, i, in.is_volatile ? value.at_least(Variance::divergent) : value);
    }
  }

  void store(const Instruction& in, const Value& address, std::span<const Operand> elements) {
    for (Index i = 0; i < count(elements); ++i) {
      const Value at = address.displaced(std::int64_t{i} * in.width);
      memory_.store(at, in.space, in.width, value_of(elements[i]), point_, partial(in));
    }
  }

  void atomic(const Instruction& in, const Value& address, const Value& operand) {
    memory_.store(address, in.space, in.width, operand.at_least(Variance::divergent), point_, partial(in));
    assign_all(in, memory_.load(address, in.space, in.width, point_).at_least(Variance::divergent));
  }

  void branch(const Instruction& in) {
    if (!combine_all(code().reads(in)).divergent()) return;
    for (const Index affected : context().control.mark_divergent_branch(block())) enqueue({point_.context, affected});
  }

  void unknown(const Instruction& in) {
    const Value reached = combine_all(code().reads(in)).at_least(Variance::divergent);
    memory_.expose_to_unknown_code(reached.points_to, point_);
    assign_all(in, reached);
  }

  void call(const Instruction& in, const Operand& target) {
    if (target.kind == Kind::global) {
      const Global& callee = module_.globals[target.id];
      if (callee.function == none || !enter(in, callee.function, false)) call_external(in, is_harmless(callee.name));
      return;
    }
    const Value pointer = value_of(target);
    if (pointer.unset()) return;
    const std::vector<Index>& named = lattice_.objects(pointer.points_to);
    const bool any = named.empty() || named.front() == heap;
    budget_.spend(indirect_targets_.size());
    bool found = false;
    for (const auto& [object, function] : indirect_targets_) {
      if (any || std::ranges::binary_search(named, object)) found |= enter(in, function, pointer.divergent());
    }
    if (!found) call_external(in, false);
  }

  /// Passes the arguments and results of a call. Returns false if their numbers don't fit the function.
  bool enter(const Instruction& in, Index function, bool chosen_by_thread) {
    const auto arguments = code().inputs(in).subspan(1);
    if (module_.functions[function].parameters != arguments.size()) return false;
    if (module_.functions[function].results != in.results) return false;
    const Index id = callee_context(function);
    Context& callee = *contexts_[id];
    if ((chosen_by_thread || partial(in).others) && !std::exchange(callee.partial, true)) enqueue_all(id);
    for (Index i = 0; i < count(arguments); ++i) {
      memory_.copy(callee.first_object + in.results + i, object_of(arguments[i]), point_, point_, Variance::invariant);
    }
    const Variance floor = chosen_by_thread ? Variance::divergent : guard_of(in);
    for (Index i = 0; i < in.results; ++i) {
      memory_.copy(object_of(code().results(in)[i]), callee.first_object + i, point_, {id, none}, floor);
    }
    return true;
  }

  /// A call of a function whose body isn't in the module.
  void call_external(const Instruction& in, bool harmless) {
    if (!harmless) memory_.expose_to_unknown_code(combine_all(code().inputs(in)).points_to, point_);
    for (const Operand& result : code().results(in)) memory_.clobber(object_of(result), point_);
  }

  const Module& module_;
  Budget& budget_;
  Lattice lattice_;
  Memory memory_;
  std::vector<Value> addresses_;                           ///< The address of each global.
  std::vector<std::pair<Index, Index>> indirect_targets_;  ///< Each function whose address is taken, after its object.
  std::vector<std::unique_ptr<SsaFunction>> ssa_;
  std::vector<Index> latest_context_;
  std::vector<std::unique_ptr<Context>> contexts_;
  std::size_t cloned_ = 0;
  /// Holds a context and the complement of an instruction's index, so that callees are evaluated before their callers,
  /// and early code before late.
  std::priority_queue<std::pair<Index, Index>> queue_;
  ProgramPoint point_;  ///< The instruction that is being evaluated.
};

}  // namespace

std::vector<bool> read_divergently(std::string_view ptx, std::string_view entry,
                                   std::span<const std::string> symbols) try {
  Budget budget(ptx.size());
  const Module module = parse(ptx, budget);
  const auto global_named = [&](std::string_view name) {
    const auto it = module.global_by_name.find(name);
    return it == module.global_by_name.end() ? none : it->second;
  };
  const Index start = global_named(entry);
  require(start != none && module.globals[start].function != none);

  std::vector<Index> tables;
  for (const std::string& symbol : symbols) tables.push_back(global_named(symbol));
  std::ranges::sort(tables);
  tables.erase(std::unique(tables.begin(), tables.end()), tables.end());
  std::erase(tables, none);
  const std::vector<bool> divergent = Solver(module, tables, budget).solve(module.globals[start].function);

  std::vector<bool> answers;
  for (const std::string& symbol : symbols) {
    const auto table = std::ranges::lower_bound(tables, global_named(symbol));
    answers.push_back(table != tables.end() && divergent[static_cast<std::size_t>(table - tables.begin())]);
  }
  return answers;
} catch (const Unresolved&) {
  return std::vector<bool>(symbols.size(), true);
}

}  // namespace kiln::cuda::ptx
