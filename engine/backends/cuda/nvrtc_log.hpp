#pragma once

#include <string_view>

#include "engine/backends/compiler.hpp"

namespace kiln::cuda {

/// Sets the registers, stack and shared memory of a kernel from what `ptxas -v` wrote.
void read_resources(std::string_view log, std::string_view symbol, backend::Image& image);

/// The bytes that `ptxas -v` says were stored to the stack for want of registers, in all functions.
[[nodiscard]] std::uint64_t spilled_bytes(std::string_view log);

/// Sets `log` (less the lines of `ptxas -v`, with names demangled), `constant_excess` and `missing_header`.
void read_diagnostics(std::string_view log, backend::CompileResult& result);

}  // namespace kiln::cuda
