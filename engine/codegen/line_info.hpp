#pragma once

#include <string>
#include <vector>

#include "engine/codegen/compile_request.hpp"

// Code with line information names the user's own files, so their paths are part of its key. Other code holds no path.
namespace kiln::codegen {

/// The kernel's file, however its path was spelled. Empty for a string, and without line information.
[[nodiscard]] std::string named_file(const CompileRequest& request);
/// That, and the paths of its headers.
[[nodiscard]] std::vector<std::string> named_files(const CompileRequest& request);
/// The headers to compile, which with line information go by their paths.
[[nodiscard]] std::vector<backend::SourceFile> headers_to_compile(const CompileRequest& request,
                                                                  const source::HeaderSet& headers);

}  // namespace kiln::codegen
