#pragma once

#include <string>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::codegen {

/// For a launch over a grid, source that compiles only if the entry's parameters take the arguments without narrowing.
/// An overloaded entry or a deduced template isn't checked, since its parameters depend on the call.
[[nodiscard]] std::string parameter_check(const CompileRequest& request, const Mirrors& mirrors);

}  // namespace kiln::codegen
