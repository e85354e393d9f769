#include "engine/layout/shared_struct.hpp"

#include <kiln/error.hpp>

#include <algorithm>

#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/mirrors.hpp"
#include "engine/source/names.hpp"
#include "engine/support/text.hpp"

namespace kiln::layout {
namespace {

/// What a folded struct is cast from.
constexpr std::string_view bytes_template =
    "template <unsigned long __kiln_N> struct __kiln_bytes { unsigned char __kiln_all[__kiln_N]; };\n";

void collect_structs(const detail::LeafInfo& info, std::vector<SharedType>& types) {
  SharedType type{qualified_name(info), std::string(info.header), info.bytes, info.alignment, {}};
  if (std::ranges::find(types, type.name, &SharedType::name) != types.end()) return;
  std::string_view names = info.enumerators;
  for (const detail::SharedMember& member : info.members) {
    type.members.push_back({std::string(arguments::next_listed_name(names)),
                            member.info != nullptr ? qualified_name(*member.info) : "", member.offset, member.bytes});
  }
  types.push_back(std::move(type));
  for (const detail::SharedMember& member : info.members) {
    if (member.scalar == Scalar::shared) collect_structs(*member.info, types);
  }
}

}  // namespace

std::size_t leaf_bytes(const arguments::Value& value) {
  if (value.token > detail::Token::large_table) return 0;
  return value.scalar() == Scalar::shared ? value.leaf_info()->bytes : size_of(value.scalar());
}

std::string qualified_name(const detail::LeafInfo& info) {
  const std::string name = replace_all(replace_all(info.name, " ::", "::"), ":: ", "::");
  return name.substr(name.starts_with("::") ? 2 : 0);
}

std::vector<SharedType> shared_types(const detail::LeafInfo& info) {
  std::vector<SharedType> types;
  collect_structs(info, types);
  return types;
}

std::vector<std::string> includes_of(const LeafType& type) {
  std::vector<std::string> includes;
  for (auto inner = type.structs.rbegin(); inner != type.structs.rend(); ++inner) {
    // Compilers quote the line if the header is missing.
    std::string include =
        concat("#include \"", inner->header, "\"  // KILN_SHARED looks for it in the kernel's include_dirs\n");
    if (std::ranges::find(includes, include) == includes.end()) includes.push_back(std::move(include));
  }
  return includes;
}

void check_spelling(const SharedType& type, const std::string& path) {
  if (!source::is_qualified_name(type.name)) {
    throw Error(concat(path, " is shared as ", in_quotes(type.name),
                       ", which a kernel can't spell. Give KILN_SHARED the name that the header declares"));
  }
  const auto ends_include = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  if (type.header.empty() || std::ranges::any_of(type.header, ends_include)) {
    throw Error(concat(path, " is shared through the header ", in_quotes(type.header),
                       ", which an #include can't name. Give KILN_SHARED a path such as \"model/particle.hpp\""));
  }
}

std::string SharedStructs::check(const Shape& leaf, const std::string& path) {
  if (leaf.type.structs.empty()) return "";
  const std::string_view first = checked_.empty() ? bytes_template : "";
  const std::string checks =
      check(leaf.type, leaf.type.structs[0], leaf.kind == Shape::Kind::scalar ? path : step_into(path, "[]"));
  return checks.empty() ? "" : concat(first, checks, codegen::line_marker(codegen::generated_file));
}

std::string SharedStructs::check(const LeafType& all, const SharedType& type, const std::string& path) {
  const auto [found, added] = checked_.try_emplace(type.name, &type);
  if (*found->second != type) {
    throw Error(concat(path, " is a shared struct named ", type.name, ", as is a different struct of this closure"));
  }
  if (!added) return "";

  const std::string alias = concat("__kiln_shared", checked_.size());
  const auto require = [&type](const std::string& condition, const std::string& fact) {
    return concat(
        "static_assert(", condition, ", ",
        codegen::string_literal(concat(fact, " on the host, but not in the kernel. Both must compile the same ",
                                       type.header, ", with the same macros")),
        "); ");
  };
  // Under this file name, a failure is shown without generated text or advice on the call.
  std::string inner_checks;
  std::string source = concat(codegen::line_marker("kiln-prelude"), "using ", alias, " = ::", type.name, "; ");
  for (const SharedType::Member& member : type.members) {
    const std::string member_path = step_into(path, concat('.', member.name));
    source += require(concat("__kiln_offset(", alias, ", ", member.name, ") == ", member.offset, " && sizeof(", alias,
                             "::", member.name, ") == ", member.bytes),
                      concat(member_path, " has ", member.bytes, " bytes at offset ", member.offset));
    member_types_.insert(member.type_name);
    const auto inner = std::ranges::find(all.structs, member.type_name, &SharedType::name);
    if (inner != all.structs.end()) inner_checks += check(all, *inner, member_path);
  }
  source += require(concat("sizeof(", alias, ") == ", type.bytes, " && alignof(", alias, ") == ", type.alignment),
                    concat(path, " has ", type.bytes, " bytes aligned to ", type.alignment));
  return inner_checks + source;
}

}  // namespace kiln::layout
