#include <string>

#include "examples/expression/parser.hpp"
#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

[[nodiscard]] double value_of(std::string_view text) { return expression::parse(text, "f").evaluate({2, 3, 5, 7}); }
[[nodiscard]] std::string parse_error(std::string_view text) {
  return error_of([&] { return expression::parse(text, "f"); });
}

TEST_CASE("formulas follow the usual precedence") {
  CHECK(value_of("source 1 + x * y ^ 2 - t / 2 / 5") == 18.5);
  CHECK(value_of("source -x^2 + 2^-1 + x^y^2") == 508.5);
  CHECK(value_of("class = min(x, y) # note\nsource class * (q - +t)\nsource .5e1") == 9);
  CHECK(value_of("\uFEFFa\u00A0=\t\u22121\r\n\r\nb = 3\rsource a * b") == -3);
}

TEST_CASE("an error in a formula names its line and column") {
  CHECK_CONTAINS(parse_error("a = 1\r\n\r\nsource a + b"), "f:3:12: \"b\" is neither");
  CHECK_CONTAINS(parse_error("source (x + 1"), "f:1:14: expected an operator or \")\"");
  CHECK_CONTAINS(parse_error("source 0,5"), "f:1:9: expected an operator");
  CHECK_CONTAINS(parse_error("source max(x)"), "f:1:8: max takes two arguments");
  CHECK_CONTAINS(parse_error("source system(1)"), "f:1:8: there is no function \"system\"");
  CHECK_CONTAINS(parse_error("source 1e999"), "f:1:8: this is no number");
  CHECK_CONTAINS(parse_error("x = 1"), "f:1:1: \"x\" already has a meaning");
  CHECK_CONTAINS(parse_error("a = 1"), "no source term");
  CHECK_CONTAINS(parse_error("source " + std::string(100'000, '(')), "f:1:68: this is more than 60 operations deep");
  std::string doubling = "a0 = x\n";
  for (int n = 0; n < 40; ++n) {
    const std::string last = "a" + std::to_string(n);
    doubling.append("a" + std::to_string(n + 1)).append(" = ").append(last).append(" + ").append(last).append("\n");
  }
  CHECK_CONTAINS(parse_error(doubling), "f:14:11: written out");
}

TEST_CASE("every operation, and the deepest tree, gives the same result in a kernel as on the host") {
  on_each_device([](const Engine& engine, const Device& device) {
    std::string text =
        "source abs(-x) + sqrt(y) - exp(t) * log(q) / sin(x) + cos(y)^2 + tanh(t) + min(x, y) * max(t, q)\nsource x";
    for (int level = 1; level < 60; ++level) text += " + y";
    const expression::Sum sources = expression::parse(text, "f");
    const Buffer<double> out = device.zeros<double>(1);
    engine.kernel("void f(kiln::index, const auto& e, const auto& at, double* out) { *out = e(at.data()); }", "f")(
        device.stream(), range(1), sources.record(), expression::Variables{2, 3, 5, 7}, out);
    CHECK(out.download()[0] == doctest::Approx(value_of(text)).epsilon(1e-12));
  });
}

}  // namespace
}  // namespace kiln::test
