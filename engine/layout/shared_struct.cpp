#include "engine/layout/shared_struct.hpp"

#include "engine/layout/shape.hpp"

namespace kiln::layout {

std::size_t leaf_bytes(const arguments::Value& value) {
  if (value.token > detail::Token::large_table) return 0;
  return value.scalar() == Scalar::shared ? value.leaf_info()->bytes : size_of(value.scalar());
}

}  // namespace kiln::layout
