#include "examples/expression/tree.hpp"

#include <cmath>
#include <string>

namespace expression {
namespace {

#define OPERATION(name, operands, formula)                                                \
  Operation {                                                                             \
    name, operands, [](double a, [[maybe_unused]] double b) { return formula; }, #formula \
  }

using std::cos, std::exp, std::fabs, std::fmax, std::fmin, std::log, std::pow, std::sin, std::sqrt, std::tanh;

constexpr std::array all_operations{
    OPERATION("+", 2, a + b),      OPERATION("-", 2, a - b),        OPERATION("*", 2, (a * b)),
    OPERATION("/", 2, a / b),      OPERATION("^", 2, pow(a, b)),    OPERATION("negate", 1, -a),
    OPERATION("abs", 1, fabs(a)),  OPERATION("sqrt", 1, sqrt(a)),   OPERATION("exp", 1, exp(a)),
    OPERATION("log", 1, log(a)),   OPERATION("sin", 1, sin(a)),     OPERATION("cos", 1, cos(a)),
    OPERATION("tanh", 1, tanh(a)), OPERATION("min", 2, fmin(a, b)), OPERATION("max", 2, fmax(a, b))};

/// Every `body` is text from this program. No text from the input file ever becomes kernel source.
[[nodiscard]] std::string call_operator(const std::string& body) {
  return "__forceinline__ double operator()(const double* at) const { " + body + " }";
}

[[nodiscard]] kiln::Record callable(const std::string& body) { return kiln::Record().methods(call_operator(body)); }

}  // namespace

std::span<const Operation> operations() { return all_operations; }

kiln::KernelOptions fusing_options() { return {.options = {"-ffp-contract=fast"}}; }

double Number::evaluate(const Variables& /*at*/) const { return value; }
kiln::Record Number::record() const { return callable("return value;").add("value", kiln::fold(value)); }

double Variable::evaluate(const Variables& at) const { return at[position]; }
kiln::Record Variable::record() const { return callable("return at[position];").add("position", kiln::fold(position)); }

double Call::evaluate(const Variables& at) const {
  return operation->host(operands[0]->evaluate(at), operands.size() == 2 ? operands[1]->evaluate(at) : 0);
}

kiln::Record Call::record() const {
  const bool binary = operands.size() == 2;
  kiln::Record record = callable(std::string("const double a = first(at)") + (binary ? ", b = second(at)" : "") +
                                 "; return " + std::string(operation->source) + ";");
  record.add("first", operands[0]->record());
  if (binary) record.add("second", operands[1]->record());
  return record;
}

double Sum::evaluate(const Variables& at) const {
  double sum = 0;
  for (const Tree& term : terms) sum += term->evaluate(at);
  return sum;
}

kiln::Record Sum::record() const {
  kiln::Record record;
  std::string body = "double sum = 0;";
  for (const Tree& term : terms) {
    const std::string name = "term" + std::to_string(record.size());
    record.add(name, term->record());
    body += " sum += " + name + "(at);";
  }
  return record.methods(call_operator(body + " return sum;"));
}

}  // namespace expression
