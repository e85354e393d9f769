#include "engine/codegen/private_source.hpp"

#include <algorithm>
#include <array>

#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/methods_source.hpp"
#include "engine/layout/private_arrays.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {

std::string private_type(const Shape& array, const std::string& members_type, bool in_vector) {
  constexpr std::array<std::string_view, 4> storages{"__registers", "__thread_area", "__block", "__slices"};
  const Shape& first = array.children.front();
  const std::string element = concat(first.read_only ? "const " : "", spell(first.type));
  const std::optional<std::size_t> size = layout::folded_size(array);
  return concat("__kiln_private<", element, ", ", in_vector ? "__kiln_in_vector<" : "__kiln_direct<", element, ", ",
                members_type, ", ", size ? concat(*size) : "-1", ", __kiln_private_storage::",
                storages.at(static_cast<std::size_t>(layout::storage_of(array, in_vector))), ">>");
}

std::string private_local(const Shape& array, const std::string& type, const std::string& name,
                          const std::string& members) {
  if (layout::storage_of(array, false) != layout::PrivateStorage::registers)
    return concat("  const ", type, " ", name, "(", members, ", __kiln_where);\n");
  return concat("  __kiln_register_array<", spell(array.children.front().type), ", ", type, "::size()> ", name,
                "_registers;\n  const ", type, " ", name, "(", members, ", ", name, "_registers.__all);\n");
}

std::string zeroing(const Shape& shape, const std::string& object, int depth) {
  if (layout::is_private(shape)) {
    if (!shape.zeroed) return "";
    return concat("  __kiln_zero(", object, shape.per_block ? ", __kiln_where.__from, __kiln_where.__step" : "",
                  ");\n");
  }
  if (shape.kind == Shape::Kind::array) {
    const std::string element = concat("__kiln_each", depth);
    const std::string inner = zeroing(shape.children.front(), element, depth + 1);
    return inner.empty() ? "" : concat("  for (const auto& ", element, " : ", object, ") {\n", inner, "  }\n");
  }
  std::string code;
  for (std::size_t i = 0; i < shape.children.size(); ++i) {
    const std::string inner = zeroing(shape.children[i], concat(object, '.', member_name(shape, i)), depth);
    if (inner.empty() || !shape.is_selector(0)) {
      code += inner;
    } else {
      const std::size_t selected = shape.kind == Shape::Kind::variant ? i - 1 : i;
      code += concat("  if (", object, '.', member_name(shape, 0), " == ", selected, ") {\n", inner, "  }\n");
    }
  }
  return code;
}

bool zeroes_for_block(const Shape& shape) {
  return (shape.zeroed && shape.per_block) || std::ranges::any_of(shape.children, zeroes_for_block);
}

}  // namespace kiln::codegen
