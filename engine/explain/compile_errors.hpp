#pragma once

#include <string>
#include <string_view>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::explain {

/// Rewrites a compiler's log for the user. It names their files and members, drops generated text, and adds advice.
[[nodiscard]] std::string explain_failure(std::string_view log, const codegen::CompileRequest& request,
                                          const source::HeaderSet& headers, const codegen::Mirrors& mirrors);
/// The same for the log of a compile that succeeded. The result is stored, so it has no paths: see `with_paths`.
[[nodiscard]] std::string explain_output(std::string_view log, const codegen::CompileRequest& request,
                                         const codegen::Mirrors& mirrors);

}  // namespace kiln::explain
