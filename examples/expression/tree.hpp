#pragma once

#include <kiln/device.hpp>
#include <kiln/options.hpp>
#include <kiln/record.hpp>

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// An expression as a tree of polymorphic objects. Each node can evaluate itself on the host, and can describe itself as
// a kiln::Record. A kernel sees the tree as nested structs, and all the calls between them are inlined.
namespace expression {

/// The place, the time, and the quantity that the source terms change.
inline constexpr std::array<std::string_view, 4> variable_names{"x", "y", "t", "q"};
using Variables = std::array<double, variable_names.size()>;

struct Operation {
  std::string_view name;
  std::size_t operands;
  double (*host)(double a, double b);
  std::string_view source;  ///< The same, for a kernel.
};

/// Operators and functions; "negate" is the unary minus.
[[nodiscard]] std::span<const Operation> operations();

/// Lets the CPU's compiler fuse a multiply in one node with an add in another. A GPU's compiler does that by default.
[[nodiscard]] kiln::KernelOptions fusing_options();

class Node {
 public:
  virtual ~Node() = default;

  [[nodiscard]] virtual double evaluate(const Variables& at) const = 0;
  /// Describes this node to a kernel, which calls the Record with an array of the variables.
  [[nodiscard]] virtual kiln::Record record() const = 0;
};

using Tree = std::shared_ptr<const Node>;

struct Number final : Node {
  explicit Number(double number) : value(number) {}
  [[nodiscard]] double evaluate(const Variables& at) const override;
  [[nodiscard]] kiln::Record record() const override;

  double value;
};

struct Variable final : Node {
  explicit Variable(std::size_t which) : position(which) {}
  [[nodiscard]] double evaluate(const Variables& at) const override;
  [[nodiscard]] kiln::Record record() const override;

  std::size_t position;
};

struct Call final : Node {
  Call(const Operation& what, std::vector<Tree> with) : operation(&what), operands(std::move(with)) {}
  [[nodiscard]] double evaluate(const Variables& at) const override;
  [[nodiscard]] kiln::Record record() const override;

  const Operation* operation;
  std::vector<Tree> operands;
};

struct Sum final : Node {
  [[nodiscard]] double evaluate(const Variables& at) const override;
  [[nodiscard]] kiln::Record record() const override;

  std::vector<Tree> terms;
};

}  // namespace expression
