#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "examples/expression/parser.hpp"
#include "tests/bench/each_device.hpp"

namespace kiln::bench::fusion {

/// One step of a stack machine. `code` is the index of an operation, or else `number` or `variable`.
struct Instruction {
  static constexpr int number = -1;
  static constexpr int variable = -2;

  int code;
  int position;
  double value;
};

}  // namespace kiln::bench::fusion

KILN_ADAPT(kiln::bench::fusion::Instruction, code, position, value);

namespace kiln::bench::fusion {
namespace {

/// Each term is valid both as a formula for the parser and as C++.
constexpr std::array<std::string_view, 20> terms{"0.5 * q * (1.0 - q)",
                                                 "-0.25 * x * q",
                                                 "0.125 * y * y * t",
                                                 "x * y * (x - y)",
                                                 "1.5 * (x - 0.25) * (y - 0.75)",
                                                 "-0.75 * q * q * q",
                                                 "t * (0.5 - x * x)",
                                                 "0.3 * q / (1.0 + q * q)",
                                                 "2.0 * x - 3.0 * y",
                                                 "(x + y) * (q - t) * 0.1",
                                                 "0.01 * sqrt(x + y + 1.0)",
                                                 "y * (1.0 - y) * q",
                                                 "-0.2 * (q - x) * (q - y)",
                                                 "x * x * x * 0.7",
                                                 "(t - y) * 0.35",
                                                 "q * t * t * 0.05",
                                                 "(1.0 - x) * (1.0 - y) * 0.6",
                                                 "-0.4 * x * t",
                                                 "(q + 2.0) * (x - 3.0) * 0.02",
                                                 "y * y * y * y"};

/// Every side of the comparison uses this kernel, with its own way to compute the sum.
[[nodiscard]] std::string kernel_around(const std::string& parameter, const std::string& find_sum) {
  return "void f(kiln::index i, const double* xs, const double* ys, const double* qs, double* out, double t" +
         parameter + ") {\nconst double x = xs[i], y = ys[i], q = qs[i];\ndouble sum = 0;\n" + find_sum +
         "\nout[i] = sum;\n}";
}

[[nodiscard]] std::string interpreter() {
  std::string cases;
  int code = 0;
  for (const expression::Operation& operation : expression::operations()) {
    cases += "case " + std::to_string(code++) + ": { const double " +
             (operation.operands == 2 ? "a = stack[--depth], b = top" : "a = top") +
             "; top = " + std::string(operation.source) + "; break; }\n";
  }
  return R"(
    const double at[] = {x, y, t, q};
    double stack[16], top = 0;
    int depth = 0;
    for (const auto& step : program) {
      switch (step.code) {
        case -1: stack[depth++] = top; top = step.value; break;
        case -2: stack[depth++] = top; top = at[step.position]; break;)" +
         cases + "}}\nsum = top;";
}

[[nodiscard]] Instruction instruction_for(std::string_view name) {
  const auto all = expression::operations();
  return {static_cast<int>(std::ranges::find(all, name, &expression::Operation::name) - all.begin()), 0, 0};
}

void append_postfix(const expression::Node& node, std::vector<Instruction>& program) {
  if (const auto* number = dynamic_cast<const expression::Number*>(&node)) {
    program.push_back({Instruction::number, 0, number->value});
  } else if (const auto* variable = dynamic_cast<const expression::Variable*>(&node)) {
    program.push_back({Instruction::variable, static_cast<int>(variable->position), 0});
  } else if (const auto* call = dynamic_cast<const expression::Call*>(&node)) {
    for (const expression::Tree& operand : call->operands) append_postfix(*operand, program);
    program.push_back(instruction_for(call->operation->name));
  } else {
    program.push_back({Instruction::number, 0, 0});
    for (const expression::Tree& term : dynamic_cast<const expression::Sum&>(node).terms) {
      append_postfix(*term, program);
      program.push_back(instruction_for("+"));
    }
  }
}

[[nodiscard]] std::vector<double> ramp(std::size_t count, std::size_t period) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<double>(i % period) / static_cast<double>(period);
  return values;
}

void compare(Session& session, const Engine& engine, const Device& device, const std::string& label) {
  std::string file;
  std::string by_hand;
  for (const std::string_view term : terms) {
    file += "source " + std::string(term) + "\n";
    by_hand += "sum += " + std::string(term) + ";\n";
  }
  const expression::Sum tree = expression::parse(file, "the benchmark's terms");
  std::vector<Instruction> program;
  append_postfix(tree, program);

  const std::size_t count = std::size_t{1} << (label == "GPU" ? 24U : 18U);
  const std::array inputs{ramp(count, 1009), ramp(count, 997), ramp(count, 101)};
  const std::array buffers{device.upload(inputs[0]), device.upload(inputs[1]), device.upload(inputs[2])};
  const Buffer<double> out = device.zeros<double>(count);
  const Stream& stream = device.stream();
  constexpr double time = 0.375;
  const auto trial = [&](int launches, const std::string& source, const KernelOptions& options, const auto&... last) {
    return train(
        launches,
        [=, kernel = engine.kernel(source, "f", options)] {
          kernel(stream, range(count), buffers[0], buffers[1], buffers[2], out, time, last...);
        },
        [=] { stream.synchronize(); });
  };
  const KernelOptions options = expression::fusing_options();
  const std::string fused = kernel_around(", const auto& tree", "const double at[] = {x, y, t, q}; sum = tree(at);");
  const Frozen record(tree.record());
  const std::vector<Trial> trials{
      trial(10, fused, options, record), trial(10, kernel_around("", by_hand), options), trial(10, fused, {}, record),
      trial(10, kernel_around("", by_hand), {}),
      trial(1, kernel_around(", const auto& program", interpreter()), options, Frozen(dynamic(std::vector(program))))};

  for (const Trial& side : trials) {
    stream.fill(out, 0.0);
    side();
    const std::vector<double> found = out.download();
    for (std::size_t i = 0; i < count; i += count / 4096 + 1) {
      const double expected = tree.evaluate({inputs[0][i], inputs[1][i], time, inputs[2][i]});
      require(std::abs(found[i] - expected) < 1e-12, "every side gives the host's sum");
    }
  }
  const std::vector<double> times = medians(41, {trials.begin(), trials.end() - 1});
  const std::string name = label + " fused expression of 20 terms";
  session.note(name + ": " + std::to_string(count) + " points, " + std::to_string(program.size()) + " instructions");
  session.add({name, times[0], "written by hand", std::min(times[1], times[3]), at_most(1.05)});
  session.add({name + ", default options", times[2], "written by hand", times[3]});
  session.add({name, times[0], "an interpreter of the tree", medians(3, {trials.back()})[0]});
}

void run(Session& session) {
  on_each_device(session, [&](const auto&... where) { compare(session, where...); });
}

const Registration entry({"expression", "a tree of Records against the same formula by hand, and interpreted", run});

}  // namespace
}  // namespace kiln::bench::fusion
