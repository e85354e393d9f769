#pragma once

#include <string>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

// Turns mirrors into the types that the kernel's source gives its parameters. Only the compiler knows those types, so
// the generated code is templates, which refuse a mismatch with a message that names the member.
namespace kiln::codegen {

struct Conversions {
  std::string definitions;  ///< For namespace scope, after the user's source.
  /// The function `__kiln_passN` of each argument, for a class in which `__kiln_PN` are the parameters' types.
  std::string members;
};

[[nodiscard]] Conversions generate_conversions(const CompileRequest& request, const Mirrors& mirrors);

/// Whether the argument can be converted to a struct of the source's.
[[nodiscard]] bool may_be_struct(const layout::Shape& shape);

/// Defines the mirrors of kiln::raw, and of pointers and buffers whose elements are opaque.
[[nodiscard]] std::string opaque_prelude();

}  // namespace kiln::codegen
