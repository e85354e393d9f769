#include "examples/expression/parser.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <numbers>
#include <stdexcept>
#include <string>

namespace expression {
namespace {

/// This limit follows from kiln's, which is 64 levels of nesting in a kernel's arguments.
constexpr int max_levels = 60;
/// A named formula is expanded wherever it is used, so without this limit a few lines could make an enormous kernel.
constexpr std::size_t max_nodes = 10'000;

struct Parsed {
  Tree tree;
  int levels = 1;
  std::size_t nodes = 1;
};

[[nodiscard]] bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view file) : file_(file) {
    for (std::size_t i = 0; i < variable_names.size(); ++i)
      known_.emplace(variable_names[i], Parsed{std::make_shared<Variable>(i)});
    known_.emplace("pi", Parsed{std::make_shared<Number>(std::numbers::pi)});
  }

  void read_line(std::string_view line) {
    ++line_number_;
    line_ = rest_ = line;
    if (line.find('\0') != std::string_view::npos) fail(line, "this isn't UTF-8 text. Save the file as UTF-8");
    if (at_end()) return;
    const std::string_view start = rest_;
    const std::string name = take_name();
    if (name == "source") {
      const Parsed term = sum();
      require_small(start, nodes_ += term.nodes);
      sources_.terms.push_back(term.tree);
    } else if (name.empty() || !take("=")) {
      fail(start, "expected \"name = formula\" or \"source formula\"");
    } else if (!known_.emplace(name, sum()).second) {
      fail(start, '"' + name + "\" already has a meaning. Choose another name");
    }
    if (!at_end()) fail(rest_, "expected an operator or the end of the line");
  }

  [[nodiscard]] const Sum& sources() const { return sources_; }

 private:
  [[noreturn]] void fail(std::string_view at, const std::string& what) const {
    const auto starts_character = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
    const auto column = 1 + std::ranges::count_if(line_.substr(0, line_.size() - at.size()), starts_character);
    throw std::runtime_error(file_ + ":" + std::to_string(line_number_) + ":" + std::to_string(column) + ": " + what);
  }

  void require_small(std::string_view at, std::size_t nodes) const {
    if (nodes > max_nodes) fail(at, "written out, this has more than " + std::to_string(max_nodes) + " parts");
  }

  void require_shallow(std::string_view at, int levels) const {
    if (levels > max_levels)
      fail(at, "this is more than " + std::to_string(max_levels) + " operations deep. Split it into source terms");
  }

  bool skip(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  /// Skips spaces, including the no-break spaces of pasted text, and returns what follows.
  std::string_view next() {
    while (skip(" ") || skip("\t") || skip("\u00A0")) {
    }
    return rest_;
  }

  [[nodiscard]] bool at_end() { return next().empty() || rest_[0] == '#'; }
  [[nodiscard]] bool take(std::string_view token) {
    return !at_end() && (skip(token) || (token == "-" && skip("\u2212")));
  }

  [[nodiscard]] std::string take_name() {
    std::string name;
    while (!rest_.empty() && (is_letter(rest_[0]) || (!name.empty() && is_digit(rest_[0])))) {
      name += rest_[0];
      rest_.remove_prefix(1);
    }
    return name;
  }

  [[nodiscard]] Parsed call(std::string_view at, std::string_view name, const std::vector<Parsed>& operands) const {
    const auto operation = std::ranges::find(operations(), name, &Operation::name);
    if (operation == operations().end()) fail(at, "there is no function \"" + std::string(name) + '"');
    if (operation->operands != operands.size())
      fail(at, std::string(name) + (operation->operands == 1 ? " takes one argument" : " takes two arguments"));
    Parsed result;
    std::vector<Tree> trees;
    for (const Parsed& operand : operands) {
      trees.push_back(operand.tree);
      result.levels = std::max(result.levels, operand.levels + 1);
      result.nodes += operand.nodes;
    }
    require_shallow(at, result.levels);
    require_small(at, result.nodes);
    result.tree = std::make_shared<Call>(*operation, std::move(trees));
    return result;
  }

  [[nodiscard]] Parsed chain(std::string_view one, std::string_view other, Parsed (Parser::*operand)()) {
    for (Parsed left = (this->*operand)();;) {
      const std::string_view at = next();
      const std::string_view name = take(one) ? one : take(other) ? other : "";
      if (name.empty()) return left;
      left = call(at, name, {left, (this->*operand)()});
    }
  }

  [[nodiscard]] Parsed sum() { return chain("+", "-", &Parser::product); }
  [[nodiscard]] Parsed product() { return chain("*", "/", &Parser::signed_power); }

  [[nodiscard]] Parsed signed_power() {
    const std::string_view at = next();
    require_shallow(at, ++nesting_);
    Parsed result = take("-") ? call(at, "negate", {signed_power()}) : take("+") ? signed_power() : atom();
    if (take("^")) result = call(at, "^", {result, signed_power()});
    --nesting_;
    return result;
  }

  [[nodiscard]] Parsed atom() {
    const std::string_view at = next();
    if (!at.empty() && (is_digit(at[0]) || at[0] == '.')) return number();
    const std::string name = take_name();
    if (take("(")) {
      std::vector<Parsed> operands{sum()};
      while (!name.empty() && take(",")) operands.push_back(sum());
      if (!take(")")) fail(rest_, "expected an operator or \")\"");
      return name.empty() ? operands[0] : call(at, name, operands);
    }
    if (name.empty()) fail(at, "expected a number, a name or \"(\"");
    const auto found = known_.find(name);
    if (found == known_.end()) fail(at, '"' + name + "\" is neither x, y, t, q or pi nor defined above");
    return found->second;
  }

  [[nodiscard]] Parsed number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) fail(rest_, "this is no number that a double can hold");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return {std::make_shared<Number>(value)};
  }

  std::string file_;
  int line_number_ = 0;
  std::string_view line_;
  std::string_view rest_;
  int nesting_ = 0;
  std::size_t nodes_ = 0;
  std::map<std::string, Parsed> known_;
  Sum sources_;
};

}  // namespace

Sum parse(std::string_view text, std::string_view file) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  Parser parser(file);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    parser.read_line(line);
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  if (parser.sources().terms.empty())
    throw std::runtime_error(std::string(file) + ": there is no source term. Add a line such as \"source 1 - q\"");
  return parser.sources();
}

}  // namespace expression
