#pragma once

#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"
#include "engine/codegen/compile_request.hpp"
#include "engine/codegen/mirrors.hpp"

// Puts together the whole text that a compiler is given for one variant.
namespace kiln::codegen {

/// What the compiler calls the user's source, unless it is a file and the code has line information.
inline constexpr std::string_view kernel_file_name = "kiln-kernel";

[[nodiscard]] backend::EntrySpec entry_spec(const source::KernelText& text, const VariantSpec& spec,
                                            const layout::Layout& layout);

/// What follows the preludes: the user's macros, the mirrors, the user's source and the entry point.
[[nodiscard]] std::string variant_source(const CompileRequest& request, const backend::Compiler& compiler,
                                         const Mirrors& mirrors, const backend::EntrySpec& entry);
/// The preludes and `variant_source`, with the options. `headers` are the request's, and any that were found since.
[[nodiscard]] backend::CompileJob compile_job(const CompileRequest& request, const source::HeaderSet& headers,
                                              const backend::Compiler& compiler, const Mirrors& mirrors,
                                              const backend::EntrySpec& entry);

}  // namespace kiln::codegen
