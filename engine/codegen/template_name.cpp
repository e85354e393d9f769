#include <kiln/error.hpp>
#include <kiln/template_name.hpp>

#include <algorithm>

#include "engine/backends/variable.hpp"
#include "engine/layout/shape_builder.hpp"
#include "engine/support/text.hpp"

namespace kiln::detail {
namespace {

[[nodiscard]] std::string spell_enumerator(const LeafInfo& info, Word bits) {
  const layout::EnumType type = layout::enum_type_of(info);
  const auto found = std::ranges::find(type.enumerators, bits, &layout::EnumType::Enumerator::value);
  if (found != type.enumerators.end()) return concat(type.name, "::", found->name);
  throw Error(concat("the template argument ", static_cast<std::int64_t>(bits), " is no enumerator of ", info.name,
                     " that KILN_ENUM lists"));
}

/// A suffix gives an `auto` template parameter the right type. C++ has none for types narrower than int.
[[nodiscard]] std::string_view integer_suffix(Scalar scalar) {
  switch (scalar) {
    case Scalar::unsigned_int: return "U";
    case Scalar::long_: return "L";
    case Scalar::unsigned_long: return "UL";
    case Scalar::long_long: return "LL";
    case Scalar::unsigned_long_long: return "ULL";
    default: return "";
  }
}

}  // namespace

std::string spell_type(Scalar scalar, const LeafInfo* info) {
  if (info != nullptr) return layout::qualified_name(*info);
  return replace_all(spelling_of(scalar), "__kiln_complex", "kiln::Complex");
}

std::string spell_host_type(std::string_view name) {
  // Clang and GCC each name an anonymous namespace in a way that isn't C++.
  return replace_all(replace_all(std::string(name), "(anonymous namespace)::", ""), "{anonymous}::", "");
}

std::string template_argument(const std::type_info& info) {
  // A type's mangled name is no symbol, but that of its name's text is.
  return spell_host_type(replace_all(backend::demangled(concat("_ZTS", info.name())), "typeinfo name for ", ""));
}

std::string spell_value(Scalar scalar, const LeafInfo* info, Word bits, bool is_signed) {
  if (info != nullptr) return spell_enumerator(*info, bits);
  if (scalar == Scalar::bool_) return bits != 0 ? "true" : "false";
  const std::string_view suffix = integer_suffix(scalar);
  if (!is_signed || static_cast<std::int64_t>(bits) >= 0) return concat(bits, suffix);
  // A literal is never negative, and the lowest value has no positive one in its type.
  const bool lowest = -bits == Word{1} << (8 * size_of(scalar) - 1);
  return lowest ? concat('-', ~bits, suffix, " - 1") : concat('-', -bits, suffix);
}

std::string spell_instance(std::string_view name, std::initializer_list<std::string> arguments) {
  return concat(name, '<', join(arguments, ", "), '>');
}

}  // namespace kiln::detail
