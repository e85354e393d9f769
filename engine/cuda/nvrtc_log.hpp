#pragma once

#include <string_view>

#include "engine/backend/compiler.hpp"

namespace kiln::cuda {

/// Sets the registers, stack and shared memory of a kernel from what `ptxas -v` wrote.
void read_resources(std::string_view log, std::string_view symbol, backend::Image& image);

/// Sets `log` (less the lines of `ptxas -v`, with names demangled), `constant_excess` and `missing_header`.
void read_diagnostics(std::string_view log, backend::CompileResult& result);

}  // namespace kiln::cuda
