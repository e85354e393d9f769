// Must compile quickly when optimised. These types hold each other, so inlining all their rules would never end.
#include <kiln/kiln.hpp>

struct Sum;
struct Product;
struct Call;
using Term = std::variant<double, std::unique_ptr<Sum>, std::unique_ptr<Product>, std::shared_ptr<Call>>;
struct Sum {
  Term left, right;
};
struct Product {
  Term left, right;
};
struct Call {
  std::vector<Term> operands;
  std::optional<std::unique_ptr<Call>> next;
  std::optional<std::shared_ptr<Call>> shared;
};
KILN_ADAPT(Sum, left, right);
KILN_ADAPT(Product, left, right);
KILN_ADAPT(Call, operands, next, shared);

void launch(const kiln::Kernel& kernel, const kiln::Stream& stream, const Term& term) {
  kernel(stream, kiln::range(1), term);
}
