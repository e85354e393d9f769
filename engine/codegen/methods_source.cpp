#include "engine/codegen/methods_source.hpp"

#include <algorithm>
#include <vector>

#include "engine/arguments/value.hpp"
#include "engine/codegen/leaf_source.hpp"
#include "engine/source/host_lines.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

/// The most members that one getter chooses among. NVRTC reads a whole template each time that it instantiates it.
constexpr std::size_t max_choices = 32;
/// Up to this many members at any depth, `kiln::for_each` becomes straight code, with no loop and no call.
constexpr std::size_t max_unrolled_members = 1000;
/// `kiln::for_each` starts another function after this many members at any depth.
constexpr std::size_t max_visited_members = 64;

[[nodiscard]] std::size_t first_position(const Shape& shape) { return shape.kind == Shape::Kind::variant ? 1 : 0; }

[[nodiscard]] std::size_t members_within(const Shape& shape) {
  std::size_t count = shape.children.size();
  for (const Shape& child : shape.children) count += members_within(child);
  return count;
}

/// Defines `name` to return a member from `begin` up to `end`, through a tree of functions that each choose among few.
/// Overloads would be simpler, but compilers compare every pair of them.
[[nodiscard]] std::string getter_tree(const Shape& shape, const std::string& name, std::size_t begin, std::size_t end) {
  std::size_t step = 1;
  while (step * max_choices < end - begin) step *= max_choices;
  std::string source;
  std::string body;
  for (std::size_t i = begin; i < end; i += step) {
    const std::string branch = concat(name, '_', i);
    if (step != 1) source += getter_tree(shape, branch, i, std::min(i + step, end));
    const std::string result =
        concat("return ", step == 1 ? member_name(shape, first_position(shape) + i) : branch + "(__kiln_i)", ";\n");
    body += i + step < end ? concat("    if constexpr (__kiln_I < ", i + step, ") ", result, "    else") : " " + result;
  }
  return concat(source, "  template <int __kiln_I> constexpr const auto& ", name,
                "([[maybe_unused]] __kiln_at<__kiln_I> __kiln_i) const {\n", body, "  }\n");
}

[[nodiscard]] std::string visitor(std::string_view attribute, std::string_view name, std::string_view body) {
  return concat("  template <class __kiln_F> ", attribute, "constexpr void ", name,
                "([[maybe_unused]] __kiln_F& __kiln_f) const {", body, " }\n");
}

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
  const std::size_t count = shape.children.size() - first_position(shape);
  return concat(source, "  static constexpr int __kiln_count = ", count, ";\n",
                getter_tree(shape, "__kiln_get", 0, count));
}

std::string for_each_method(const Shape& shape, std::span<const std::string> stored_types, bool has_references) {
  if (shape.kind == Shape::Kind::object || shape.kind == Shape::Kind::optional) return "";
  const bool large = members_within(shape) > max_unrolled_members;
  std::vector<std::string> bodies(1);
  std::size_t visited = 0;
  for (std::size_t i = first_position(shape), end = 0; i < stored_types.size(); i = end) {
    // Neighbours of one type lie as in an array, and a loop over them compiles in a time that doesn't grow.
    end = i + 1;
    while (large && end < stored_types.size() && !stored_types[i].empty() && stored_types[end] == stored_types[i])
      ++end;
    if (visited >= max_visited_members) {
      bodies.emplace_back();
      visited = 0;
    }
    visited += (end - i) * (1 + members_within(shape.children[i]));
    const std::string name = member_name(shape, i);
    bodies.back() += end == i + 1 ? concat(" __kiln_f(", name, ");")
                                  : concat(" for (int __kiln_i = 0; __kiln_i < ", end - i,
                                           "; ++__kiln_i) __kiln_f(__kiln_after(", name, ", __kiln_i));");
  }
  if (bodies.size() == 1) return visitor("", "__kiln_for_each", bodies.front());

  // Optimisers are slow on one long function. A mirror of references, though, is removed only if all is inlined.
  const std::string_view attribute = large && !has_references ? "__noinline__ " : "";
  std::string source;
  std::string calls;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const std::string name = concat("__kiln_for_each", i);
    source += visitor(attribute, name, bodies[i]);
    calls += concat(' ', name, "(__kiln_f);");
  }
  return source + visitor("", "__kiln_for_each", calls);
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
