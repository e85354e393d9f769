#include "engine/backends/cuda/ptx/parser.hpp"

#include <algorithm>
#include <utility>

#include "engine/backends/cuda/ptx/lexer.hpp"
#include "engine/backends/cuda/ptx/opcodes.hpp"
#include "engine/backends/cuda/ptx/scopes.hpp"

namespace kiln::cuda::ptx {
namespace {

using Kind = Operand::Kind;

Index declare_global(Module& module, std::string_view name, StateSpace space) {
  const auto [it, added] = module.global_by_name.try_emplace(name, count(module.globals));
  if (added) module.globals.push_back({.name = name, .space = space});
  return it->second;
}

/// Reads the rest of a declaration of module-level variables.
void parse_globals(Lexer& lexer, Module& module, StateSpace space) {
  bool in_initializer = false;
  while (!lexer.accept(';')) {
    const std::string_view token = lexer.take();
    in_initializer |= token == "=";
    if (!is_name(token)) continue;
    Global& global = module.globals[declare_global(module, token, in_initializer ? StateSpace::generic : space)];
    global.in_initializer |= in_initializer;
    global.address_taken |= in_initializer;
  }
}

/// The compiler packs all of a function's stack objects into one array, and takes the address of each with
/// `add.u64 r, %SP, start` (or `%SPL`). This gives each object a variable of its own, so that a run-time index into
/// one doesn't affect its neighbours. `pointers` are those two registers. A frame that is used in any other way isn't
/// split.
void split_frame(Function& function, std::span<const Index> pointers) {
  Code& code = function.code;
  const auto is_pointer = [&](const Operand& operand) {
    return operand.is_reg() && std::ranges::find(pointers, operand.id) != pointers.end();
  };

  std::vector<std::int64_t> starts{0};
  std::vector<Index> uses;
  for (const Instruction& in : code.instructions) {
    if (std::ranges::any_of(code.results(in), is_pointer)) {
      if (in.op != Op::copy) return;
      continue;
    }
    const auto inputs = code.inputs(in);
    const auto found = std::ranges::count_if(inputs, is_pointer);
    if (found == 0) continue;
    if (found > 1 || !is_pointer(inputs[0]) || inputs[0].offset < 0) return;
    if (in.op == Op::add && inputs[1].kind == Kind::number && inputs[1].offset >= 0) {
      starts.push_back(inputs[1].offset);
    } else if (in.op != Op::load && in.op != Op::store) {
      return;
    }
    uses.push_back(static_cast<Index>(&in - code.instructions.data()));
  }
  if (uses.empty()) return;
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

  const Index first = count(function.variables);
  function.variables.resize(first + starts.size(), Variable::local);
  for (const Index use : uses) {
    const Instruction& in = code.instructions[use];
    Operand* const inputs = &code.operands[in.first + in.results];
    const std::int64_t offset = in.op == Op::add ? std::exchange(inputs[1].offset, 0) : inputs[0].offset;
    const auto start = std::ranges::upper_bound(starts, offset) - 1;
    inputs[0] = {Kind::variable, first + static_cast<Index>(start - starts.begin()), offset - *start};
  }
}

class FunctionParser {
 public:
  FunctionParser(Lexer& lexer, Module& module, Budget& budget, bool is_entry)
      : lexer_(lexer), module_(module), budget_(budget), is_entry_(is_entry) {}

  /// Reads what follows `.entry` or `.func`.
  void parse() {
    function_.registers = carry.id + 1;
    if (lexer_.accept('(')) function_.results = parse_signature(Variable::result);
    const Index global = declare_global(module_, lexer_.take(), StateSpace::generic);
    if (lexer_.accept('(')) function_.parameters = parse_signature(Variable::argument);
    while (!lexer_.accept('{')) {
      const std::string_view token = lexer_.take();
      if (token == ";") return;
      if (token == ".pragma") lexer_.skip_past(';');
    }
    while (!(scopes_.outermost() && lexer_.accept('}'))) parse_statement();
    resolve_labels();
    split_frame(function_, frame_pointers_);
    module_.globals[global].function = count(module_.functions);
    module_.functions.push_back(std::move(function_));
  }

 private:
  /// The carry flag is modelled as register 0.
  static constexpr Operand carry{Kind::reg, 0};

  struct LabelUse {
    Index operand;
    Index scope;
    std::string_view name;  ///< Empty for the end of the function.
  };

  std::vector<Operand>& operands() { return function_.code.operands; }

  Index parse_signature(Variable variable) {
    const Index before = count(function_.variables);
    while (!lexer_.accept(')')) {
      const std::string_view token = lexer_.take();
      require(stem(token) != ".reg");
      if (!is_name(token)) continue;
      if (is_entry_) {
        declare_global(module_, token, StateSpace::param);
      } else {
        declare_variable(token, variable);
      }
    }
    return count(function_.variables) - before;
  }

  void declare_variable(std::string_view name, Variable variable) {
    scopes_.declare(name, {Kind::variable, count(function_.variables)});
    function_.variables.push_back(variable);
  }

  void parse_statement() {
    if (lexer_.accept('{')) return scopes_.open();
    if (lexer_.accept('}')) return scopes_.close();
    if (lexer_.accept(';')) return;
    if (lexer_.peek() == ".loc") return lexer_.skip_line();
    std::optional<Operand> guard;
    if (lexer_.accept('@')) {
      lexer_.accept('!');
      guard = resolve(lexer_.take());
    }
    const std::string_view word = lexer_.take();
    if (word.front() == '.') return parse_directive(stem(word));
    require(is_name(word));
    if (lexer_.accept(':')) return parse_label(word);
    parse_instruction(word, guard);
  }

  void parse_directive(std::string_view directive) {
    if (directive == ".reg") return parse_registers();
    const StateSpace space = space_named(directive);
    if (space == StateSpace::generic) return lexer_.skip_past(';');
    if (space != StateSpace::local && space != StateSpace::param) return parse_globals(lexer_, module_, space);
    while (!lexer_.accept(';')) {
      const std::string_view token = lexer_.take();
      if (is_name(token)) declare_variable(token, space == StateSpace::local ? Variable::local : Variable::argument);
    }
  }

  void parse_registers() {
    while (!lexer_.accept(';')) {
      const std::string_view name = lexer_.take();
      if (!is_name(name)) continue;
      const auto range = static_cast<std::size_t>(lexer_.accept('<') ? to_number(lexer_.take()).value_or(0) : 0);
      budget_.spend(range);
      if (name == "%SP" || name == "%SPL") frame_pointers_.push_back(function_.registers);
      require(frame_pointers_.size() <= 2);
      scopes_.declare(name, {Kind::reg, function_.registers}, static_cast<Index>(range));
      function_.registers += std::max(static_cast<Index>(range), Index{1});
    }
  }

  void parse_label(std::string_view name) {
    if (lexer_.peek() != ".branchtargets") {
      return scopes_.declare(name, {Kind::label, count(function_.code.instructions)});
    }
    std::vector<std::string_view>& targets = jump_tables_[name] = {};
    while (!lexer_.accept(';')) {
      if (const std::string_view token = lexer_.take(); is_name(token)) targets.push_back(token);
    }
  }

  void parse_instruction(std::string_view word, const std::optional<Operand>& guard) {
    const Opcode opcode = decode(word);
    Instruction in = opcode.instruction;
    in.first = count(operands());
    if (in.op == Op::branch) {
      parse_branch(in, stem(word));
    } else if (in.op == Op::call) {
      parse_call(in);
    } else {
      parse_operands(in, opcode);
    }
    require(lexer_.accept(';'));
    in.inputs = count(operands()) - in.first - in.results;
    const bool accesses = in.op == Op::load || in.op == Op::store || in.op == Op::atomic;
    require(!accesses || in.inputs > 0);
    const Index arity = in.op == Op::copy ? 1 : in.op == Op::select ? 3 : 2;
    const bool has_arity = in.op == Op::copy || in.op == Op::select || in.op == Op::add || in.op == Op::bit_or;
    if (has_arity && (in.results != 1 || in.inputs != arity)) in.op = Op::compute;

    // An unknown instruction may read its first operand or leave it unchanged, so it is treated as a guarded one.
    in.guarded = guard || in.op == Op::unknown;
    if (in.guarded) {
      operands().push_back(guard.value_or(Operand{}));
      for (Index i = 0; i < in.results; ++i) operands().push_back(Operand(operands()[in.first + i]));
    }
    function_.code.instructions.push_back(in);
  }

  void parse_operands(Instruction& in, const Opcode& opcode) {
    if (opcode.has_results && lexer_.peek() != "[") {
      parse_group();
      if (opcode.writes_carry) operands().push_back(carry);
      in.results = count(operands()) - in.first;
    }
    while (lexer_.peek() != ";") parse_group();
    if (opcode.reads_carry) operands().push_back(carry);
  }

  /// Appends the operands up to the next comma outside brackets: `a`, `-1`, `[a+4]`, `{a, b}`, `a|b` or `(a, b)`.
  void parse_group() {
    int depth = 0;
    bool negative = false;
    bool after_operand = false;
    while (lexer_.peek() != ";") {
      const std::string_view token = lexer_.take();
      const char mark = token.front();
      if (is_name(token)) {
        operands().push_back(resolve(token));
        if (operands().back().kind == Kind::global) module_.globals[operands().back().id].address_taken = true;
        after_operand = true;
      } else if (is_word(token)) {
        const std::optional<std::int64_t> number = to_number(token);
        require(number || !after_operand);
        if (!after_operand) operands().push_back({number ? Kind::number : Kind::invariant});
        const auto bits = static_cast<std::uint64_t>(number.value_or(0));
        std::int64_t& offset = operands().back().offset;
        offset = static_cast<std::int64_t>(static_cast<std::uint64_t>(offset) + (negative ? 0 - bits : bits));
        negative = false;
        after_operand = true;
      } else if (mark == '-') {
        negative = true;
      } else if (mark == '[' || mark == '{' || mark == '(') {
        require(!after_operand);
        ++depth;
      } else if (mark == ']' || mark == '}' || mark == ')') {
        --depth;
      } else if (mark == ',' || mark == '|') {
        if (mark == ',' && depth == 0) return;
        after_operand = false;
      } else {
        require(mark == '+' || mark == '!');
      }
    }
  }

  void parse_branch(Instruction& in, std::string_view name) {
    if (name == "bra") return use_label(lexer_.take());
    if (name == "brx") {
      parse_group();
      const auto table = jump_tables_.find(lexer_.take());
      require(table != jump_tables_.end());
      budget_.spend(table->second.size());
      for (const std::string_view target : table->second) use_label(target);
    } else if (is_entry_) {
      in.op = Op::stop;
    } else {
      use_label({});
    }
  }

  void parse_call(Instruction& in) {
    if (lexer_.peek() == "(") parse_group();
    in.results = count(operands()) - in.first;
    operands().push_back(resolve(lexer_.take()));
    if (lexer_.accept(',') && lexer_.peek() == "(") parse_group();
    for (Index i = in.first; i < count(operands()); ++i) {
      require(i == in.first + in.results || operands()[i].kind == Kind::variable);
    }
    while (lexer_.peek() != ";") lexer_.take();
  }

  Operand resolve(std::string_view word) {
    const std::string_view name = stem(word);
    if (const auto operand = scopes_.find(name, scopes_.current())) {
      // Give up on part of a vector register, such as `%v.x`, since a write to it would look like a write to all of it.
      require(name == word || word.size() - name.size() > 2);
      return *operand;
    }
    if (const auto it = module_.global_by_name.find(name); it != module_.global_by_name.end()) {
      return {Kind::global, it->second};
    }
    require(name.front() == '%' || name == "_" || is_invariant_register(name));
    return {is_invariant_register(name) ? Kind::invariant : Kind::varying};
  }

  void use_label(std::string_view name) {
    label_uses_.push_back({count(operands()), scopes_.current(), name});
    operands().emplace_back();
  }

  void resolve_labels() {
    const Operand end{Kind::label, count(function_.code.instructions)};
    for (const LabelUse& use : label_uses_) {
      const std::optional<Operand> label = use.name.empty() ? end : scopes_.find(use.name, use.scope);
      require(label && label->kind == Kind::label);
      operands()[use.operand] = *label;
    }
  }

  Lexer& lexer_;
  Module& module_;
  Budget& budget_;
  bool is_entry_;
  Function function_;
  Scopes scopes_;
  std::vector<Index> frame_pointers_;
  std::vector<LabelUse> label_uses_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> jump_tables_;
};

}  // namespace

Module parse(std::string_view text, Budget& budget) {
  Module module;
  Lexer lexer(text);
  while (!lexer.done()) {
    const std::string_view word = lexer.peek();
    if (word == ".version" || word == ".target" || word == ".address_size" || word == ".file") {
      lexer.skip_line();
      continue;
    }
    lexer.take();
    if (word == ".entry" || word == ".func") {
      FunctionParser(lexer, module, budget, word == ".entry").parse();
    } else if (word == ".section") {
      lexer.skip_past('}');
    } else if (word == ".pragma" || word == ".alias") {
      lexer.skip_past(';');
    } else if (const StateSpace space = space_named(stem(word)); space != StateSpace::generic) {
      require(space != StateSpace::local);
      parse_globals(lexer, module, space);
    } else {
      require(word == ".visible" || word == ".extern" || word == ".weak" || word == ".common");
    }
  }
  return module;
}

}  // namespace kiln::cuda::ptx
