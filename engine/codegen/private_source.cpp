#include "engine/codegen/private_source.hpp"

#include <algorithm>
#include <array>

#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/mirrors.hpp"
#include "engine/layout/private_arrays.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {

std::string private_type(const layout::Shape& array, const std::string& members_type, bool listed) {
  constexpr std::array<std::string_view, 4> homes{"__registers", "__pooled", "__block", "__slices"};
  const layout::Shape& first = array.children.front();
  const std::string element = concat(first.read_only ? "const " : "", spell(first.type));
  const std::optional<std::size_t> size = layout::folded_size(array);
  return concat("__kiln_private<", element, ", ", listed ? "__kiln_listed<" : "__kiln_bound<", element, ", ",
                members_type, ", ", size ? concat(*size) : "-1",
                ", __kiln_home::", homes.at(static_cast<std::size_t>(layout::home_of(array, listed))), ">>");
}

std::string private_local(const layout::Shape& array, const std::string& type, const std::string& name,
                          const std::string& members) {
  if (layout::home_of(array, false) != layout::Home::registers)
    return concat("  const ", type, " ", name, "(", members, ", __kiln_where);\n");
  return concat("  __kiln_cells<", spell(array.children.front().type), ", ", type, "::size()> ", name,
                "_cells;\n  const ", type, " ", name, "(", members, ", ", name, "_cells.__all);\n");
}

std::string zeroing(const layout::Shape& shape, const std::string& object, int depth) {
  if (layout::is_private(shape)) {
    if (!shape.zeroed) return "";
    return concat("  __kiln_zero(", object, shape.per_block ? ", __kiln_where.__from, __kiln_where.__step" : "",
                  ");\n");
  }
  if (shape.kind == layout::Shape::Kind::array) {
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
      const std::size_t selected = shape.kind == layout::Shape::Kind::variant ? i - 1 : i;
      code += concat("  if (", object, '.', member_name(shape, 0), " == ", selected, ") {\n", inner, "  }\n");
    }
  }
  return code;
}

bool zeroes_for_block(const layout::Shape& shape) {
  return (shape.zeroed && shape.per_block) || std::ranges::any_of(shape.children, zeroes_for_block);
}

}  // namespace kiln::codegen
