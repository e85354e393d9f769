#pragma once

#include <string_view>

#include "engine/backends/compiler.hpp"

// Reads what NVRTC and ptxas write to the log of a compile.
namespace kiln::cuda {

/// Sets the registers, stack and CUDA shared memory of a kernel from what `ptxas -v` wrote.
void read_resources(std::string_view log, std::string_view symbol, backend::Image& image);

/// The bytes of register spill that `ptxas -v` reports, summed over all functions.
[[nodiscard]] std::uint64_t register_spill_bytes(std::string_view log);

/// Sets `log` (without the lines of `ptxas -v`, with names demangled), `constant_excess` and `missing_header`.
void read_diagnostics(std::string_view log, backend::CompileResult& result);

}  // namespace kiln::cuda
