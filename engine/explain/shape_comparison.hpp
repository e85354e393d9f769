#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/codegen/compile_request.hpp"

// Says why a launch missed the cache. In these messages "here" is what the launch wants, and "there" is a cache entry.
namespace kiln::explain {

/// A sentence for each difference.
using Differences = std::vector<std::string>;

/// If the two differ, adds "WHAT is HERE here, and THERE there" and returns true.
bool add_difference(Differences& found, std::string_view what, std::string_view here, std::string_view there);

[[nodiscard]] Differences shape_differences(const layout::Shape& here, const layout::Shape& there);
/// Compares the sources, the settings, the shapes and, under line information, the files. `file` is the cache entry's.
[[nodiscard]] Differences request_differences(const codegen::CompileRequest& here, const codegen::DecodedRequest& there,
                                              const std::string& file);

}  // namespace kiln::explain
