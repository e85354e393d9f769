#pragma once

#include <string>
#include <string_view>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

namespace kiln::explain {

/// A compiler's log in the user's terms: their files and member paths, no generated text, and advice where kiln has
/// any.
[[nodiscard]] std::string explain_failure(std::string_view log, const codegen::CompileRequest& request,
                                          const source::HeaderSet& headers, const codegen::Mirrors& mirrors);

}  // namespace kiln::explain
