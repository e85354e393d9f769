#include "engine/codegen/leaf_source.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "engine/support/floating_point.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

using layout::Scalar;

template <class Float, class Bits>
[[nodiscard]] std::string float_literal(std::string_view bytes, std::string_view suffix) {
  const DefaultFloatingPoint floating_point;
  Bits bits = 0;
  bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
  const auto value = std::bit_cast<Float>(bits);
  // These are written as bits: infinity and NaN have no literal, and the host may be set to flush subnormal numbers.
  if (!std::isnormal(value) && bits != 0) {
    return concat("__builtin_bit_cast(", sizeof bits == 4 ? "float, " : "double, ", bits,
                  sizeof bits == 4 ? "U)" : "ULL)");
  }
  std::array<char, 32> digits{};
  const char* end =
      std::to_chars(digits.data(), digits.data() + digits.size(), std::abs(value), std::chars_format::hex).ptr;
  return concat(value < 0 ? "-0x" : "0x", std::string_view(digits.data(), end), suffix);
}

[[nodiscard]] std::string struct_literal(const LeafType& type, std::string_view bytes) {
  std::string numbers;
  for (const char byte : bytes) numbers += concat(unsigned{static_cast<unsigned char>(byte)}, ",");
  if (type.scalar == Scalar::opaque) return concat(spell(type), "{{", numbers, "}}");
  return concat("__builtin_bit_cast(", spell(type), ", (__kiln_bytes<", bytes.size(), ">{{", numbers, "}}))");
}

}  // namespace

std::string spell(const LeafType& type) {
  if (type.scalar == Scalar::opaque)
    return concat("__kiln_opaque<", type.structs[0].bytes, ", ", type.structs[0].alignment, ">");
  if (!type.structs.empty()) return concat("::", type.structs[0].name);
  return type.enumeration ? concat("::", type.enumeration->name) : std::string(spelling_of(type.scalar));
}

std::string literal(const LeafType& type, std::string_view bytes) {
  if (is_struct(type.scalar)) return struct_literal(type, bytes);
  if (type.scalar == Scalar::nullptr_) return "nullptr";
  if (type.scalar == Scalar::float_) return float_literal<float, std::uint32_t>(bytes, "F");
  if (type.scalar == Scalar::double_) return float_literal<double, std::uint64_t>(bytes, "");
  if (!is_integer(type.scalar)) {
    const LeafType half{type.scalar == Scalar::complex_float ? Scalar::float_ : Scalar::double_, {}};
    return concat(spell(type), "(", literal(half, bytes), ", ", literal(half, bytes.substr(bytes.size() / 2)), ")");
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const std::string number = integer_literal(type.scalar, bits);
  return type.enumeration ? concat("static_cast<", spell(type), ">(", number, ")") : number;
}

std::string integer_literal(Scalar type, std::uint64_t bits) {
  return concat("static_cast<", spelling_of(type), ">(", bits, bits >> 31U == 0 ? ")" : "ULL)");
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

std::string assertion(std::string_view condition, std::string_view message) {
  return concat("static_assert(", condition, ", ", string_literal(message), ");\n");
}

std::string macro_definitions(std::span<const Define> defines) {
  std::string source = line_marker("the kernel's defines");
  for (const Define& define : defines) source += concat("#define ", define.name, " ", define.value, "\n");
  return source;
}

std::string line_marker(std::string_view file, int line) {
  return concat("\n#line ", line, " ", string_literal(file), "\n");
}

}  // namespace kiln::codegen
