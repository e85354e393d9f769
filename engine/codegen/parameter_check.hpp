#pragma once

#include <string>
#include <string_view>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::codegen {

/// A warning that names this and then a number says that the argument at that position is narrowed to an integer.
inline constexpr std::string_view narrowing_prefix = "__kiln_narrows_";

/// Defines `__kiln_call`, which calls the entry, and in a reduction returns the iteration's term. Each mirror is turned
/// into what its parameter takes, and the code doesn't compile if they don't match. An overloaded entry or a deduced
/// template gets the mirrors as they are, since its parameters depend on the call. Over a range, a floating argument
/// for an integer parameter only draws a warning.
[[nodiscard]] std::string checked_call(const CompileRequest& request, const Mirrors& mirrors);

}  // namespace kiln::codegen
