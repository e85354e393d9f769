#include "engine/backends/cuda/ptx/variables.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/lexer.hpp"

namespace kiln::cuda::ptx {
namespace {

[[nodiscard]] std::string_view text_from(std::string_view first, std::string_view last) {
  const char* const begin = first.data();
  return {begin, last.data() + last.size()};
}

class VariableReader {
 public:
  explicit VariableReader(std::string_view ptx) : lexer_(ptx) {}

  [[nodiscard]] ModuleVariables read() {
    Names parameters;
    for (std::string_view previous; !lexer_.done();) {
      const std::string_view token = lexer_.take();
      if (token == ".global" || token == ".const") {
        read_declaration(previous, token);
      } else if (token == ".section") {
        read_section();
      } else if (token == "(") {
        while (!lexer_.accept(')')) parameters.insert(lexer_.take());
      } else if (token == "{") {
        read_function(std::exchange(parameters, {}));
      } else if (token == ";") {
        parameters.clear();
      }
      previous = token;
    }
    return std::move(found_);
  }

 private:
  using Names = std::unordered_set<std::string_view>;
  using Tokens = std::vector<std::string_view>;
  using Linkage = VariableDeclaration::Linkage;

  [[nodiscard]] std::uint64_t take_number() {
    lexer_.accept('+');
    const bool negative = lexer_.accept('-');
    const std::optional<std::int64_t> number = to_number(lexer_.take());
    require(number.has_value());
    const auto bits = static_cast<std::uint64_t>(number.value_or(0));
    return negative ? 0 - bits : bits;
  }

  void read_declaration(std::string_view previous, std::string_view space) {
    VariableDeclaration declared;
    declared.linkage = previous == ".visible"                         ? Linkage::visible
                       : previous == ".weak" || previous == ".common" ? Linkage::weak
                       : previous == ".extern"                        ? Linkage::external
                                                                      : Linkage::internal;
    backend::Variable& variable = declared.variable;
    variable.constant = space == ".const";
    std::string_view type;
    std::uint64_t lanes = 1;
    while (!is_name(lexer_.peek())) {
      const std::string_view word = lexer_.take();
      if (word == ".align") variable.alignment = take_number();
      if (word == ".v2" || word == ".v4") lanes = word == ".v2" ? 2 : 4;
      type = word;
    }
    const std::string_view name = lexer_.take();
    const std::size_t digits = std::min(type.find_first_of("123456789"), type.size());
    std::size_t bits = 0;
    std::from_chars(type.data() + digits, type.data() + type.size(), bits);
    if (bits < 8) return lexer_.skip_past(';');  // A texture or a sampler.

    variable.symbol = name;
    variable.bytes = lanes * bits / 8;
    for (; lexer_.accept('['); lexer_.skip_past(']')) variable.bytes *= lexer_.peek() == "]" ? 0 : take_number();
    const std::string_view after = lexer_.peek();
    if (lexer_.accept('=')) read_initial_value(declared, bits / 8, type.starts_with(".f"));
    require(lexer_.peek() == ";");
    declared.initializer = text_from(after, lexer_.peek().substr(0, 0));
    declared.text = text_from(declared.linkage == Linkage::internal ? space : previous, lexer_.take());
    variable.bytes = std::max<std::uint64_t>(variable.bytes, variable.initial.size());
    variable.initial.erase(variable.initial.find_last_not_of('\0') + 1);
    variables_.insert(name);
    found_.declarations.push_back(std::move(declared));
  }

  void read_initial_value(VariableDeclaration& declared, std::size_t element_bytes, bool floating) {
    std::string& bytes = declared.variable.initial;
    while (lexer_.peek() != ";") {
      if (lexer_.accept('{') || lexer_.accept('}') || lexer_.accept(',')) continue;
      std::uint64_t value = 0;
      if (is_name(lexer_.peek())) {
        declared.addresses.push_back(take_address(bytes.size()));
      } else {
        // A compiler writes a floating-point value as its bits.
        require(!floating || lexer_.peek().find_first_of("fFdD") == 1);
        value = take_number();
      }
      // An address in a packed struct is written as eight masks, one for each byte.
      if (lexer_.accept('(')) {
        const VariableDeclaration::Address address = take_address(bytes.size());
        if (std::exchange(value, 0) == 0xFF) declared.addresses.push_back(address);
        lexer_.skip_past(')');
      }
      for (std::size_t i = 0; i < element_bytes; ++i, value >>= 8U) bytes += static_cast<char>(value);
    }
  }

  [[nodiscard]] VariableDeclaration::Address take_address(std::uint64_t offset) {
    VariableDeclaration::Address address{lexer_.take(), offset};
    if (lexer_.accept('(')) {
      address.generic = true;
      address.symbol = lexer_.take();
      lexer_.skip_past(')');
    }
    if (lexer_.peek() == "+" || lexer_.peek() == "-") address.addend = take_number();
    return address;
  }

  void read_section() {
    lexer_.skip_past('{');
    while (!lexer_.accept('}')) {
      const std::string_view token = lexer_.take();
      if (variables_.contains(token)) found_.uses.push_back({VariableUse::Kind::debug_data, token, token, token});
    }
  }

  /// Registers, parameters and labels may have a variable's name, above all in inline assembly.
  void read_function(Names parameters) {
    scopes_ = {std::move(parameters)};
    addresses_.clear();
    conversions_.clear();
    Tokens tokens;
    while (!scopes_.empty()) {
      if (lexer_.peek() == ".loc") {
        lexer_.skip_line();  // It has no semicolon.
      } else if (tokens.empty() && lexer_.accept('{')) {
        scopes_.emplace_back();
      } else if (tokens.empty() && lexer_.accept('}')) {
        scopes_.pop_back();
      } else if (tokens.emplace_back(lexer_.take()) == ";") {
        read_statement(tokens);
        tokens.clear();
      } else if (tokens.back() == ":") {
        tokens.clear();
      }
    }
    for (VariableUse use : conversions_) {
      use.symbol = addresses_[use.operand];
      if (!use.symbol.empty()) found_.uses.push_back(use);
    }
  }

  void read_statement(const Tokens& tokens) {
    const std::size_t first = tokens[0] != "@" ? 0 : tokens[1] == "!" ? 3 : 2;
    require(first < tokens.size());
    const std::string_view opcode = tokens[first];
    if (opcode.starts_with('.')) return scopes_.back().insert(tokens.begin(), tokens.end());
    if (opcode.starts_with("bra") || tokens.size() < first + 3) return;

    const std::string_view statement = text_from(tokens.front(), tokens.back());
    const bool converts = opcode.starts_with("cvta.const");
    const std::size_t known = found_.uses.size();
    for (std::size_t i = first + 1; i < tokens.size(); ++i) {
      const auto hides = [&](const Names& scope) { return scope.contains(tokens[i]); };
      if (!variables_.contains(tokens[i]) || std::ranges::any_of(scopes_, hides)) continue;
      VariableUse use{converts ? VariableUse::Kind::generic_address : VariableUse::Kind::operand, tokens[i], statement};
      std::size_t last = i;
      bool negative = false;
      while (tokens[last + 1] == "+" || tokens[last + 1] == "-") negative ^= tokens[++last] == "-";
      if (last != i) use.offset = to_number(tokens[++last]).value_or(0) * (negative ? -1 : 1);
      use.operand = text_from(tokens[i], tokens[last]);
      found_.uses.push_back(use);
    }
    const bool names_variable = found_.uses.size() != known;
    if (converts && !names_variable)
      conversions_.push_back({VariableUse::Kind::generic_address, {}, statement, tokens[tokens.size() - 2]});
    const auto [held, is_first] = addresses_.try_emplace(tokens[first + 1]);
    const bool is_address = is_first && names_variable && opcode.starts_with("mov") && found_.uses.back().offset == 0;
    held->second = is_address ? found_.uses.back().symbol : "";
  }

  Lexer lexer_;
  ModuleVariables found_;
  Names variables_;
  std::vector<Names> scopes_;
  /// For each register of a function, the variable whose address is its only value, if there is one.
  std::unordered_map<std::string_view, std::string_view> addresses_;
  std::vector<VariableUse> conversions_;
};

}  // namespace

ModuleVariables read_variables(std::string_view ptx) {
  try {
    return VariableReader(ptx).read();
  } catch (const Unresolved&) {
    throw Error("its PTX is cut short, or declares a variable in a form that compilers don't write");
  }
}

std::string_view body_of(std::string_view ptx) {
  Lexer lexer(ptx);
  while (lexer.peek() == ".version" || lexer.peek() == ".target" || lexer.peek() == ".address_size") lexer.skip_line();
  return text_from(lexer.peek(), ptx);
}

}  // namespace kiln::cuda::ptx
