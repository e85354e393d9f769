#include "engine/layout/shape.hpp"

#include <kiln/detail/cuda_types.hpp>
#include <kiln/error.hpp>

#include <algorithm>
#include <set>

#include "engine/arguments/value.hpp"
#include "engine/source/names.hpp"
#include "engine/support/text.hpp"

namespace kiln::layout {
namespace {

[[nodiscard]] std::string leaf_text(const LeafType& type) {
  if (type.scalar == Scalar::opaque) return concat(type.structs.front().bytes, "-byte objects");
  if (!type.structs.empty()) return type.structs.front().name;
  return type.enumeration ? type.enumeration->name : replace_all(spelling_of(type.scalar), "__kiln_", "std::");
}

void require_name(std::string_view name, std::string_view what, const std::string& path) {
  if (is_usable_name(name)) return;
  throw Error(
      concat(path, " has ", what, " named ", in_quotes(name),
             ", which a kernel can't spell. Use a C++ identifier that isn't a keyword and doesn't begin with __"));
}

void check_enum(const EnumType& type, const std::string& path) {
  std::string_view rest = type.name;
  for (std::size_t end = rest.find("::"); end != std::string_view::npos; end = rest.find("::")) {
    require_name(rest.substr(0, end), "an enum in a scope", path);
    rest.remove_prefix(end + 2);
  }
  require_name(rest, "an enum", path);
  for (const EnumType::Enumerator& enumerator : type.enumerators) require_name(enumerator.name, "an enumerator", path);
}

void check_struct(const SharedType& type, const std::string& path) {
  if (!source::is_qualified_name(type.name) && !is_cuda_type(type)) {
    throw Error(concat(path, " is a KILN_SHARED struct named ", in_quotes(type.name),
                       ", which a kernel can't spell. Give KILN_SHARED the name that the header declares"));
  }
  const auto ends_include = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  if ((type.header.empty() && !is_cuda_type(type)) || std::ranges::any_of(type.header, ends_include)) {
    throw Error(concat(path, " is a KILN_SHARED struct from the header ", in_quotes(type.header),
                       ", which an #include can't name. Give KILN_SHARED a path such as \"model/particle.hpp\""));
  }
  for (const SharedType::Member& member : type.members) require_name(member.name, "a member", path);
}

void check_names(const Shape& shape, const std::string& path) {
  if (shape.type.enumeration) check_enum(*shape.type.enumeration, path);
  if (shape.type.scalar == Scalar::shared) {
    for (const SharedType& type : shape.type.structs) check_struct(type, path);
  }
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < shape.children.size(); ++i) {
    const Shape& child = shape.children[i];
    if (shape.kind == Shape::Kind::object || shape.kind == Shape::Kind::record) {
      require_name(child.member, "a member", path);
      if (!names.insert(child.member).second) {
        throw Error(concat(path, " has two members named ", in_quotes(child.member), ". Give each a name of its own"));
      }
    }
    check_names(child, shape.child_path(path, i));
  }
}

}  // namespace

std::string step_into(std::string_view path, std::string_view step) {
  const bool at_argument = path.find(' ') == path.rfind(' ');
  return concat(path, at_argument ? " " : "", step);
}

std::string Shape::child_path(std::string_view path, std::size_t child) const {
  if (kind == Kind::arguments) return concat("argument ", child + 1);
  if (kind == Kind::optional) return std::string(path);
  const std::string start = step_into(path, "");
  switch (kind) {
    case Kind::array: return start + "[]";
    case Kind::tuple: return start + arguments::tuple_member_name(false, child);
    case Kind::pair: return concat(start, '.', arguments::tuple_member_name(true, child));
    case Kind::scratch:
    case Kind::slices: return child == 0 ? std::string(path) : start + arguments::private_member_step(child);
    case Kind::variant:
      return child == 0 ? std::string(path) : start + arguments::tuple_member_name(false, children[child].alternative);
    default: return concat(start, '.', children[child].member);
  }
}

bool is_cuda_type(const SharedType& type) {
  if (type.header.empty()) return detail::vector_length(type.name) != 0;
  return type.header == detail::small_float_header(type.name) && is_usable_name(type.name.substr(2));
}

std::size_t size_of(const LeafType& type) {
  if (!type.pointers.empty()) return sizeof(void*);
  return type.structs.empty() ? size_of(type.scalar) : type.structs[0].bytes;
}

std::size_t alignment_of(const LeafType& type) {
  if (!type.pointers.empty()) return alignof(void*);
  return type.structs.empty() ? alignment_of(type.scalar) : type.structs[0].alignment;
}

std::string qualified(std::string_view name, const Shape& leaf) {
  if (leaf.type.pointers.empty()) return concat(leaf.read_only ? "const " : "", name);
  return concat(name, leaf.type.pointers, leaf.read_only ? " const" : "");
}

std::string describe(const Shape& shape) {
  const std::string leaf = qualified(leaf_text(shape.type), shape);
  const std::size_t count = shape.children.size();
  switch (shape.kind) {
    case Shape::Kind::arguments: return concat(count, count == 1 ? " argument" : " arguments");
    case Shape::Kind::scalar:
      return shape.type.scalar == Scalar::opaque ? concat("kiln::raw of ", size_of(shape.type), " bytes")
                                                 : "of type " + leaf;
    case Shape::Kind::pointer: return "a pointer to " + leaf;
    case Shape::Kind::span: return "a buffer of " + leaf;
    case Shape::Kind::array: return shape.length_is_typed ? "an array" : "a vector";
    case Shape::Kind::optional: return count == 1 ? "an empty optional" : "an optional with a value";
    case Shape::Kind::variant: return concat("a variant of ", count - 1, " types");
    case Shape::Kind::pair: return "a pair";
    case Shape::Kind::tuple: return concat("a tuple of ", count);
    case Shape::Kind::scratch:
      return concat(shape.zeroed ? "zeroed " : "", "scratch of rank ", count - 1,
                    shape.per_block ? " for each block" : "");
    case Shape::Kind::slices: return "slices of a buffer";
    default: return concat("an object of {", join(shape.children, ", ", &Shape::member), "}");
  }
}

void check_names(const Shape& root) { check_names(root, ""); }

}  // namespace kiln::layout
