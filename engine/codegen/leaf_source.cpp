#include "engine/codegen/leaf_source.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

template <class Float, class Bits>
[[nodiscard]] std::string float_literal(std::string_view bytes, std::string_view suffix) {
  Bits bits = 0;
  bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
  const auto value = std::bit_cast<Float>(bits);
  // By its bits, since the host may be set to flush subnormal numbers.
  if (!std::isnormal(value) && bits != 0) {
    return concat("__builtin_bit_cast(", sizeof bits == 4 ? "float, " : "double, ", bits,
                  sizeof bits == 4 ? "U)" : "ULL)");
  }
  std::array<char, 32> digits{};
  const char* end =
      std::to_chars(digits.data(), digits.data() + digits.size(), std::abs(value), std::chars_format::hex).ptr;
  return concat(value < 0 ? "-0x" : "0x", std::string_view(digits.data(), end), suffix);
}

[[nodiscard]] std::string integer_literal(std::string_view type, std::uint64_t bits) {
  return concat("static_cast<", type, ">(", bits, bits >> 31U == 0 ? ")" : "ULL)");
}

[[nodiscard]] std::string struct_literal(const layout::LeafType& type, std::string_view bytes) {
  std::string numbers;
  for (const char byte : bytes) numbers += concat(unsigned{static_cast<unsigned char>(byte)}, ",");
  return concat("__builtin_bit_cast(", spell(type), ", (__kiln_bytes<", bytes.size(), ">{{", numbers, "}}))");
}

}  // namespace

std::string spell(const layout::LeafType& type) {
  if (!type.structs.empty()) return concat("::", type.structs[0].name);
  return type.enumeration ? concat("::", type.enumeration->name) : std::string(layout::spelling_of(type.scalar));
}

std::string literal(const layout::LeafType& type, std::string_view bytes) {
  if (type.scalar == detail::Scalar::shared) return struct_literal(type, bytes);
  if (type.scalar == detail::Scalar::float_) return float_literal<float, std::uint32_t>(bytes, "F");
  if (type.scalar == detail::Scalar::double_) return float_literal<double, std::uint64_t>(bytes, "");
  if (!layout::is_integer(type.scalar)) {
    const layout::LeafType half{
        type.scalar == detail::Scalar::complex_float ? detail::Scalar::float_ : detail::Scalar::double_, {}};
    return concat(spell(type), "(", literal(half, bytes), ", ", literal(half, bytes.substr(bytes.size() / 2)), ")");
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const std::string number = integer_literal(layout::spelling_of(type.scalar), bits);
  return type.enumeration ? concat("static_cast<", spell(type), ">(", number, ")") : number;
}

std::string define_enum(const layout::LeafType& type) {
  const layout::EnumType& named = *type.enumeration;
  const std::size_t scope_end = named.name.rfind("::");
  const bool nested = scope_end != std::string::npos;
  std::string source = concat(named.scoped ? "enum class " : "enum ", named.name.substr(nested ? scope_end + 2 : 0),
                              " : ", layout::spelling_of(type.scalar), " {");
  for (const auto& [name, value] : named.enumerators) {
    source += concat(" ", name, " = ", integer_literal(layout::spelling_of(type.scalar), value), ",");
  }
  source += " };";
  return (nested ? concat("namespace ", named.name.substr(0, scope_end), " { ", source, " }") : source) + "\n";
}

std::string string_literal(std::string_view text) {
  std::string source = "\"";
  for (const char c : text) {
    const unsigned code = static_cast<unsigned char>(c);
    if (code < 0x20 || code > 0x7E || c == '"' || c == '\\' || c == '?') {
      source += concat('\\', code >> 6U, (code >> 3U) & 7U, code & 7U);
    } else {
      source += c;
    }
  }
  return source + '"';
}

std::string line_marker(std::string_view file, int line) {
  return concat("\n#line ", line, " ", string_literal(file), "\n");
}

}  // namespace kiln::codegen
