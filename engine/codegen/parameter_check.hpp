#pragma once

#include <string>
#include <string_view>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::codegen {

/// A warning that names this and then a number says that the argument at that position is narrowed to an integer.
inline constexpr std::string_view narrowing_prefix = "__kiln_narrows_";

/// For a launch over a grid, source that compiles only if the entry's parameters take the arguments without narrowing.
/// An overloaded entry or a deduced template isn't checked, since its parameters depend on the call.
/// Over a range, source that draws a warning for each floating argument that goes to an integer parameter.
[[nodiscard]] std::string parameter_check(const CompileRequest& request, const Mirrors& mirrors);

}  // namespace kiln::codegen
