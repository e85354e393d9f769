#pragma once

#include <string>
#include <string_view>

#include "engine/codegen/compile_request.hpp"

// No path is in the cache key, so the output of a compile is stored without paths, and gets this run's when it is
// shown.
namespace kiln::explain {

/// Replaces each place in a host's file with a line of "methods of argument 1", or whichever member it belongs to.
[[nodiscard]] std::string without_host_files(std::string text, const layout::Shape& shape);
/// Names the kernel's file, its headers and the host's files as they are now.
[[nodiscard]] std::string with_paths(std::string text, const codegen::CompileRequest& request);
/// Where the files aren't known, names each header by its path from its include folder.
[[nodiscard]] std::string with_short_names(std::string_view text);

}  // namespace kiln::explain
