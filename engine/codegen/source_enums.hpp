#pragma once

#include <set>
#include <string>

#include "engine/codegen/compile_request.hpp"

namespace kiln::codegen {

/// The names of the closure's KILN_ENUM types that the kernel's source defines itself, so that kiln must not. A
/// definition under an `#if` doesn't count, since a header may hide its enum from kernels in that way.
[[nodiscard]] std::set<std::string> enums_in_source(const CompileRequest& request);

}  // namespace kiln::codegen
