#pragma once

#include <span>
#include <string>

#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"
#include "engine/explain/messages.hpp"

namespace kiln::explain {

/// Names the first line among the errors that only the host can compile, the includes that lead to it, and the guard
/// that hides it. Empty if there is none. Files keep the names that the compiler has for them.
[[nodiscard]] std::string advice_on_host_code(std::span<const Message> messages, const codegen::CompileRequest& request,
                                              const source::HeaderSet& headers, const codegen::Mirrors& mirrors);

}  // namespace kiln::explain
