#include "engine/codegen/methods_source.hpp"

#include "engine/arguments/value.hpp"
#include "engine/codegen/leaf_source.hpp"
#include "engine/source/host_lines.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

/// The host's file and line aren't in the cache key, so code that could read them doesn't get them.
[[nodiscard]] bool reads_its_location(std::string_view text) {
  return text.find("__LINE__") != npos || text.find("__FILE__") != npos;
}

[[nodiscard]] std::string optional_methods(const Shape& shape) {
  std::string source = shape.children[0].constant ? "  static constexpr bool has_value() { return __kiln_present; }\n"
                                                  : "  constexpr bool has_value() const { return __kiln_present; }\n";
  source += "  constexpr explicit operator bool() const { return __kiln_present; }\n";
  if (shape.children.size() == 1) {
    return source +
           "  template <class __kiln_T> static constexpr __kiln_T value_or(__kiln_T __kiln_x) { return __kiln_x; }\n";
  }
  return source +
         "  constexpr const auto& operator*() const { return __kiln_value; }\n"
         "  constexpr const auto* operator->() const { return &__kiln_value; }\n"
         "  constexpr const auto& value() const { return __kiln_value; }\n"
         "  template <class __kiln_T> constexpr auto value_or(__kiln_T __kiln_x) const {\n"
         "    return __kiln_present ? __kiln_value : static_cast<__kiln_plain<decltype(__kiln_value)>>(__kiln_x);\n"
         "  }\n";
}

}  // namespace

std::string member_name(const Shape& parent, std::size_t position) {
  switch (parent.kind) {
    case Shape::Kind::object:
    case Shape::Kind::record: return parent.children[position].member;
    case Shape::Kind::pair: return arguments::tuple_member_name(true, position);
    case Shape::Kind::optional: return position == 0 ? "__kiln_present" : "__kiln_value";
    case Shape::Kind::variant:
      if (position == 0) return "__kiln_held";
      [[fallthrough]];
    default: return concat("__kiln_", position);
  }
}

std::string built_in_methods(const Shape& shape) {
  std::string source;
  if (!shape.type_name.empty()) {
    source +=
        concat("  static constexpr const char* __kiln_name() { return ", string_literal(shape.type_name), "; }\n");
  }
  if (shape.kind == Shape::Kind::optional) return source + optional_methods(shape);
  if (shape.kind == Shape::Kind::object) return source;
  const std::size_t first = shape.kind == Shape::Kind::variant ? 1 : 0;
  source += concat("  static constexpr int __kiln_count = ", shape.children.size() - first, ";\n");
  for (std::size_t i = first; i < shape.children.size(); ++i) {
    source += concat("  constexpr const auto& __kiln_get(__kiln_at<", i - first, ">) const { return ",
                     member_name(shape, i), "; }\n");
  }
  return source;
}

std::string methods_source(const Shape& shape, const std::string& path) {
  const std::string marker = line_marker("methods of " + path);
  const layout::HostLocation& host = shape.methods_location;
  const std::size_t at = host.text.empty() ? npos : shape.methods.find(host.text);
  if (at == npos || reads_its_location(host.text)) return marker + shape.methods;
  const auto [text, first_line] = source::restore_lines(host.text, host.file, host.line);
  return concat(marker, shape.methods.substr(0, at), line_marker(host.file, first_line), text, marker,
                shape.methods.substr(at + host.text.size()));
}

}  // namespace kiln::codegen
