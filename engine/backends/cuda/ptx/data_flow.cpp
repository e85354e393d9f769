#include "engine/backends/cuda/ptx/data_flow.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <queue>
#include <utility>

#include "engine/backends/cuda/ptx/memory.hpp"
#include "engine/backends/cuda/ptx/reconvergence.hpp"

namespace kiln::cuda::ptx {
namespace {

using Kind = Operand::Kind;

/// Each call gets a context of its own until they hold this many instructions. Later calls of a function share one.
constexpr std::size_t max_cloned_instructions = 100'000;

/// A function, as reached by one chain of calls.
struct Context {
  Index function;
  Index caller;
  const SsaFunction& ssa;
  Reconvergence threads;
  Index first_object;
  std::vector<Value> registers;
  std::vector<bool> queued;
  bool partial = false;                                ///< Only some threads make the call.
  bool shared = false;                                 ///< It stands for several calls, as in recursion.
  std::map<std::pair<Index, Index>, Index> callees{};  ///< By instruction and function.
};

/// Functions of the CUDA runtime that leave the caller's memory alone.
bool is_harmless(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail";
}

class Solver {
 public:
  Solver(const Module& module, std::span<const Index> tables, Budget& budget)
      : module_(module),
        budget_(budget),
        lattice_(budget),
        memory_(spaces_of(module, tables), lattice_, budget, [this](Site site) { enqueue(site); }),
        addresses_(module.globals.size(), {Variance::fixed, false, lattice_.only(heap)}),
        ssa_(module.functions.size()),
        latest_context_(module.functions.size(), none) {
    for (Index table = 0; table < count(tables); ++table) {
      addresses_[tables[table]] = {Variance::fixed, true, lattice_.only(Memory::table_object(table))};
      if (module.globals[tables[table]].in_initializer) memory_.publish(addresses_[tables[table]].targets);
    }
    // A function's address points to an empty object, which only tells it from the others.
    for (Index id = 0; id < count(module.globals); ++id) {
      if (!module.globals[id].address_taken || module.globals[id].function == none) continue;
      const Index object = memory_.allocate(std::array{Variable::local}, none);
      addresses_[id] = {Variance::fixed, true, lattice_.only(object)};
      indirect_targets_.emplace_back(object, module.globals[id].function);
    }
  }

  std::vector<bool> solve(Index entry) {
    add_context(entry, none);
    while (!queue_.empty()) {
      site_ = {queue_.top().first, ~queue_.top().second};
      queue_.pop();
      context().queued[site_.instruction] = false;
      evaluate(code().instructions[site_.instruction]);
    }
    return memory_.divergent_tables();
  }

 private:
  static std::vector<StateSpace> spaces_of(const Module& module, std::span<const Index> tables) {
    std::vector<StateSpace> spaces;
    for (const Index table : tables) spaces.push_back(module.globals[table].space);
    return spaces;
  }

  Context& context() { return *contexts_[site_.context]; }
  const Code& code() { return context().ssa.code; }
  Index block() { return context().ssa.block_of[site_.instruction]; }

  void enqueue(Site site) {
    budget_.spend();
    if (contexts_[site.context]->queued[site.instruction]) return;
    contexts_[site.context]->queued[site.instruction] = true;
    queue_.emplace(site.context, ~site.instruction);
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

  Index callee_context(Index function) {
    const auto [it, added] = context().callees.try_emplace({site_.instruction, function}, none);
    if (!added) return it->second;
    Index id = site_.context;
    for (; id != none && contexts_[id]->function != function; id = contexts_[id]->caller) budget_.spend();
    if (id == none && cloned_ > max_cloned_instructions) id = latest_context_[function];
    if (id == none) return it->second = add_context(function, site_.context);
    if (!std::exchange(contexts_[id]->shared, true)) enqueue_all(id);
    return it->second = id;
  }

  Index object_of(const Operand& variable) { return context().first_object + variable.id; }

  Value value_of(const Operand& operand) {
    switch (operand.kind) {
      case Kind::reg: {
        const Value value = context().registers[operand.id].displaced(operand.offset);
        const bool staggered = value.variance == Variance::uniform &&
                               context().threads.staggered(context().ssa.registers[operand.id].block, block());
        return staggered ? value.at_least(Variance::divergent) : value;
      }
      case Kind::number: return {Variance::fixed, true, Targets::nothing, operand.offset};
      case Kind::variable: return {Variance::fixed, true, lattice_.only(object_of(operand)), operand.offset};
      case Kind::global: return addresses_[operand.id].displaced(operand.offset);
      case Kind::label:
      case Kind::fixed: return {Variance::fixed};
      case Kind::varying: break;
    }
    return {Variance::divergent};
  }

  Value mix_of(std::span<const Operand> operands) {
    Value mixed;
    for (const Operand& operand : operands) mixed = lattice_.mix(mixed, value_of(operand));
    return mixed;
  }

  Variance guard_of(const Instruction& in) {
    return in.guarded ? value_of(code().guard(in)).variance : Variance::fixed;
  }

  Memory::Partial partial(const Instruction& in) {
    const bool here = context().threads.partial(block()) || guard_of(in) == Variance::divergent;
    const bool anywhere = here || context().partial;
    // A shared context can't tell its own variables from those of another call.
    return {context().shared && in.space != StateSpace::param ? anywhere : here, anywhere};
  }

  void assign(const Instruction& in, Index result, Value value) {
    const Operand& reg = code().results(in)[result];
    if (!reg.is_reg()) return;
    if (in.guarded) {
      value = lattice_.either(value, value_of(code().old_value(in, result)), std::max(guard_of(in), Variance::uniform));
    }
    Value& held = context().registers[reg.id];
    value = lattice_.either(held, value);
    if (std::exchange(held, value) == value) return;
    for (const Index reader : context().ssa.registers[reg.id].readers) enqueue({site_.context, reader});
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
      case Op::compute: return assign_all(in, mix_of(inputs));
      case Op::compare: return assign_all(in, {mix_of(inputs).variance});
      case Op::select: {
        const Variance chooser = std::max(value_of(inputs[2]).variance, Variance::uniform);
        return assign_all(in, lattice_.either(value_of(inputs[0]), value_of(inputs[1]), chooser));
      }
      case Op::exchange: return assign_all(in, mix_of(inputs).at_least(Variance::divergent));
      case Op::phi: return assign_all(in, phi(inputs));
      case Op::load: return load(in, value_of(inputs[0]));
      case Op::store: return store(in, value_of(inputs[0]), inputs.subspan(1));
      case Op::atomic: return atomic(in, value_of(inputs[0]).inexact(), mix_of(inputs.subspan(1)));
      case Op::branch: return branch(in);
      case Op::call: return call(in, inputs[0]);
      case Op::unknown: return unknown(in);
      case Op::stop:
      case Op::no_effect: return;
    }
  }

  Value bit_or(const Value& a, const Value& b) {
    const bool adds = b.number() && (a.unset() || (a.exact && (a.offset & b.offset) == 0));
    return adds ? lattice_.sum(a, b) : lattice_.mix(a, b);
  }

  Value phi(std::span<const Operand> inputs) {
    const std::vector<Index>& from = context().ssa.flow.blocks[block()].predecessors;
    const auto ahead = static_cast<std::size_t>(std::ranges::lower_bound(from, block()) - from.begin());
    const auto merge = [&](std::span<const Operand> edges, bool from_behind) {
      const Variance chooser =
          context().threads.meet_at(block(), from_behind) ? Variance::divergent : Variance::uniform;
      Value merged;
      for (const Operand& edge : edges) {
        if (merged.unset() || edge.id != edges.front().id) merged = lattice_.either(merged, value_of(edge), chooser);
      }
      return merged;
    };
    const Variance iteration = context().threads.tangled() ? Variance::divergent : Variance::uniform;
    return lattice_.either(merge(inputs.first(ahead), false), merge(inputs.subspan(ahead), true), iteration);
  }

  void load(const Instruction& in, const Value& address) {
    for (Index i = 0; i < in.results; ++i) {
      const Value value = memory_.load(address.displaced(std::int64_t{i} * in.width), in.space, in.width, site_);
      assign(in, i, in.is_volatile ? value.at_least(Variance::divergent) : value);
    }
  }

  void store(const Instruction& in, const Value& address, std::span<const Operand> elements) {
    for (Index i = 0; i < count(elements); ++i) {
      const Value at = address.displaced(std::int64_t{i} * in.width);
      memory_.store(at, in.space, in.width, value_of(elements[i]), site_, partial(in));
    }
  }

  void atomic(const Instruction& in, const Value& address, const Value& operand) {
    memory_.store(address, in.space, in.width, operand.at_least(Variance::divergent), site_, partial(in));
    assign_all(in, memory_.load(address, in.space, in.width, site_).at_least(Variance::divergent));
  }

  void branch(const Instruction& in) {
    if (!mix_of(code().reads(in)).divergent()) return;
    for (const Index affected : context().threads.split_at(block())) enqueue({site_.context, affected});
  }

  void unknown(const Instruction& in) {
    const Value reached = mix_of(code().reads(in)).at_least(Variance::divergent);
    memory_.expose(reached.targets, site_);
    assign_all(in, reached);
  }

  void call(const Instruction& in, const Operand& target) {
    if (target.kind == Kind::global) {
      const Global& callee = module_.globals[target.id];
      if (callee.function == none || !enter(in, callee.function, false)) call_unseen(in, is_harmless(callee.name));
      return;
    }
    const Value pointer = value_of(target);
    if (pointer.unset()) return;
    const std::vector<Index>& named = lattice_.objects(pointer.targets);
    const bool any = named.empty() || named.front() == heap;
    budget_.spend(indirect_targets_.size());
    bool found = false;
    for (const auto& [object, function] : indirect_targets_) {
      if (any || std::ranges::binary_search(named, object)) found |= enter(in, function, pointer.divergent());
    }
    if (!found) call_unseen(in, false);
  }

  /// Returns false if the function doesn't fit the call.
  bool enter(const Instruction& in, Index function, bool chosen_by_thread) {
    const auto arguments = code().inputs(in).subspan(1);
    if (module_.functions[function].parameters != arguments.size()) return false;
    if (module_.functions[function].results != in.results) return false;
    const Index id = callee_context(function);
    Context& callee = *contexts_[id];
    if ((chosen_by_thread || partial(in).others) && !std::exchange(callee.partial, true)) enqueue_all(id);
    for (Index i = 0; i < count(arguments); ++i) {
      memory_.copy(callee.first_object + in.results + i, object_of(arguments[i]), site_, site_, Variance::fixed);
    }
    const Variance floor = chosen_by_thread ? Variance::divergent : guard_of(in);
    for (Index i = 0; i < in.results; ++i) {
      memory_.copy(object_of(code().results(in)[i]), callee.first_object + i, site_, {id, none}, floor);
    }
    return true;
  }

  void call_unseen(const Instruction& in, bool harmless) {
    if (!harmless) memory_.expose(mix_of(code().inputs(in)).targets, site_);
    for (const Operand& result : code().results(in)) memory_.clobber(object_of(result), site_);
  }

  const Module& module_;
  Budget& budget_;
  Lattice lattice_;
  Memory memory_;
  std::vector<Value> addresses_;                           ///< Of the globals.
  std::vector<std::pair<Index, Index>> indirect_targets_;  ///< The object and the function of each.
  std::vector<std::unique_ptr<SsaFunction>> ssa_;
  std::vector<Index> latest_context_;
  std::vector<std::unique_ptr<Context>> contexts_;
  std::size_t cloned_ = 0;
  /// A context and the complement of an instruction: callees settle before their callers, and early code before late.
  std::priority_queue<std::pair<Index, Index>> queue_;
  Site site_;
};

}  // namespace

std::vector<bool> find_divergent_reads(const Module& module, std::string_view entry,
                                       std::span<const std::string> symbols, Budget& budget) {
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
}

}  // namespace kiln::cuda::ptx
