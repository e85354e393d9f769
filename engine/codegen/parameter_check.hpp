#pragma once

#include <string>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::codegen {

/// For a launch over a grid, source that fails to compile unless the entry's parameters take the arguments without
/// loss. It checks nothing of an entry whose parameters depend on the call: an overload, or a deduced template.
[[nodiscard]] std::string parameter_check(const CompileRequest& request, const Mirrors& mirrors);

}  // namespace kiln::codegen
