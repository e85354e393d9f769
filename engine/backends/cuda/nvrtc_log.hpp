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

/// NVRTC's log without what its assembler said, which comes last.
[[nodiscard]] std::string without_assembler_output(std::string_view log);
[[nodiscard]] std::string undefined_symbol_error(std::string_view symbol);
/// Gives nvJitLink's log the form of NVRTC's. `moved` are the variables that were taken out of the PTX.
[[nodiscard]] std::string in_compiler_terms(std::string_view log, std::span<const backend::Variable> moved);

}  // namespace kiln::cuda
