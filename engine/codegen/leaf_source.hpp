#pragma once

#include <kiln/options.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/layout/shape.hpp"

// The smallest pieces of generated source: type names, literals, assertions and directives.
namespace kiln::codegen {

using layout::LeafType;
using layout::Shape;

// The file names that #line directives give to generated code and to the preludes, and that diagnostics then show.
inline constexpr std::string_view generated_file = "kiln-generated";
inline constexpr std::string_view prelude_file = "kiln-prelude";

[[nodiscard]] std::string spell(const LeafType& type);
/// A constant expression with exactly these bytes.
[[nodiscard]] std::string literal(const LeafType& type, std::string_view bytes);
[[nodiscard]] std::string integer_literal(layout::Scalar type, std::uint64_t bits);
/// A string literal of any text.
[[nodiscard]] std::string string_literal(std::string_view text);
/// A line with a `static_assert`.
[[nodiscard]] std::string assertion(std::string_view condition, std::string_view message);
/// A `#define` for each of the kernel's macros.
[[nodiscard]] std::string macro_definitions(std::span<const Define> defines);
/// Makes diagnostics count lines from `line` in a file of this name.
[[nodiscard]] std::string line_marker(std::string_view file, int line = 1);

}  // namespace kiln::codegen
