#pragma once

#include <string_view>

#include "examples/expression/tree.hpp"

//   line    = [name "=" sum | "source" sum] ["#" comment]
//   sum     = product {("+" | "-") product}
//   product = signed {("*" | "/") signed}
//   signed  = ("+" | "-") signed | atom ["^" signed]
//   atom    = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
namespace expression {

/// Returns the sum of the text's source terms. For bad input it throws a std::runtime_error that names `file`, the line
/// and the column.
[[nodiscard]] Sum parse(std::string_view text, std::string_view file);

}  // namespace expression
