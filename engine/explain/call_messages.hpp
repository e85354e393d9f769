#pragma once

#include <string>

#include "engine/codegen/compile_request.hpp"
#include "engine/explain/messages.hpp"

// Sentences that replace what a compiler says of kiln's call of the entry.
namespace kiln::explain {

/// The kind that ends a warning about a narrowed argument, as "-Wreturn-type" ends one of Clang's.
inline constexpr std::string_view narrowed_argument = "narrowed argument";

/// "1 kiln::index value and then 2 arguments".
[[nodiscard]] std::string what_is_passed(const codegen::CompileRequest& request);
/// If the error says that the entry takes another number of values than the launch has, a line that says so.
[[nodiscard]] std::string wrong_count(const Message& error, const codegen::CompileRequest& request);
/// If the warning is the one that `parameter_check` causes for a narrowed argument, a line that says so.
[[nodiscard]] std::string narrowing(const Message& warning, const codegen::CompileRequest& request);

}  // namespace kiln::explain
