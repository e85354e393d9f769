#include "engine/codegen/named_types.hpp"

#include <kiln/error.hpp>

#include <algorithm>

#include "engine/codegen/leaf_source.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

using layout::SharedType;

/// A folded struct is a bit cast from one of these.
constexpr std::string_view bytes_template =
    "template <unsigned long __kiln_N> struct __kiln_bytes { unsigned char __kiln_all[__kiln_N]; };\n";

[[nodiscard]] std::string define_enum(const LeafType& type) {
  const layout::EnumType& named = *type.enumeration;
  const std::size_t scope_end = named.name.rfind("::");
  const bool nested = scope_end != std::string::npos;
  std::string source = concat(named.scoped ? "enum class " : "enum ", named.name.substr(nested ? scope_end + 2 : 0),
                              " : ", spelling_of(type.scalar), " {");
  for (const auto& [name, value] : named.enumerators) {
    source += concat(" ", name, " = ", integer_literal(type.scalar, value), ",");
  }
  source += " };";
  return (nested ? concat("namespace ", named.name.substr(0, scope_end), " { ", source, " }") : source) + "\n";
}

}  // namespace

std::string NamedTypes::add(const Shape& shape, const std::string& path) {
  const LeafType& type = shape.type;
  if (type.enumeration && *enums_.try_emplace(type.enumeration->name, &type).first->second != type) {
    throw Error(concat(path, " is an enum named ", type.enumeration->name, ", as is a different enum of this closure"));
  }
  if (type.scalar != layout::Scalar::shared) return "";
  const std::string_view first = structs_.empty() ? bytes_template : "";
  const std::string checks =
      layout_checks(type, type.structs[0], shape.kind == Shape::Kind::scalar ? path : layout::step_into(path, "[]"));
  return checks.empty() ? "" : concat(first, checks, line_marker(generated_file));
}

std::string NamedTypes::layout_checks(const LeafType& leaf, const SharedType& type, const std::string& path) {
  const auto [found, added] = structs_.try_emplace(type.name, &type);
  if (*found->second != type) {
    throw Error(
        concat(path, " is a KILN_SHARED struct named ", type.name, ", as is a different struct of this closure"));
  }
  if (!added) return "";

  const std::string alias = concat("__kiln_shared", structs_.size());
  const std::string remedy = layout::is_cuda_type(type)
                                 ? concat(" on the host, but not in the kernel. Define ", type.name, " as CUDA does")
                                 : concat(" on the host, but not in the kernel. Both must compile the same ",
                                          type.header, ", with the same macros");
  std::string inner_checks;
  std::string reads;
  // An error in the prelude's file is shown to the user without generated text, and without advice on the call.
  std::string source = concat(line_marker(prelude_file), "using ", alias, " = ::", type.name, ";\n");
  for (const SharedType::Member& member : type.members) {
    const std::string member_path = layout::step_into(path, concat('.', member.name));
    source += assertion(concat("__kiln_offset(", alias, ", ", member.name, ") == ", member.offset, " && sizeof(", alias,
                               "::", member.name, ") == ", member.bytes),
                        concat(member_path, " has ", member.bytes, " bytes at offset ", member.offset, remedy));
    reads += concat("  __kiln_read(__to.", member.name, ", __from.__at + ", member.offset, ");\n");
    struct_member_types_.insert(member.type_name);
    const auto inner = std::ranges::find(leaf.structs, member.type_name, &SharedType::name);
    if (inner != leaf.structs.end()) inner_checks += layout_checks(leaf, *inner, member_path);
  }
  source += assertion(concat("sizeof(", alias, ") == ", type.bytes, " && alignof(", alias, ") == ", type.alignment),
                      concat(path, " has ", type.bytes, " bytes aligned to ", type.alignment, remedy));
  if (type.members.empty()) return source;
  // A compiler with no bit cast builds a folded struct member by member.
  return concat(inner_checks, source,
                "#ifdef __kiln_lacks_bit_cast\nconstexpr void __kiln_read_members(auto& __to, __kiln_bytes_of<", alias,
                "> __from) {\n", reads, "}\n#endif\n");
}

std::string NamedTypes::enum_definitions() const {
  std::string source;
  std::string short_names;
  std::size_t count = 0;
  for (const auto& [name, type] : enums_) {
    if (struct_member_types_.contains(name)) continue;
    source += define_enum(*type);
    // An enum in a namespace also goes by its last name, unless the kernel has its own use for that.
    if (name.find("::") == std::string::npos) continue;
    short_names +=
        concat("namespace __kiln_enum", count, " { using ::", name, "; } using namespace __kiln_enum", count, ";\n");
    ++count;
  }
  return source + short_names;
}

}  // namespace kiln::codegen
