#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/digest.hpp"
#include "engine/backends/compiler.hpp"
#include "engine/codegen/compile_request.hpp"
#include "engine/layout/layout.hpp"

namespace kiln::compile {

using codegen::CompileRequest;

/// The result of compiling a request for one target: the code, and the layout that it expects.
struct Artifact {
  std::optional<backend::Image> image;          ///< Absent if the source doesn't compile.
  std::string failure;                          ///< The errors, if it doesn't.
  std::vector<layout::Assignment> assignments;  ///< One for each part of the layout.
  /// The lookups that macros caused, found or not, and the user's headers that the toolchain's own asked for.
  std::vector<std::string> computed_includes;
  cache::Digest headers;            ///< Of all headers, with those.
  std::string output{};             ///< What the compiler said of a compile that succeeded, in the user's terms.
  bool has_pointer_params = false;  ///< It decides the ABI under which a new artifact is stored.
  /// Only older generators made such code. It writes variables of which each module has its own copy.
  bool writes_own_variables = false;
};

/// Places, compiles, inspects and places again until the layout suits the code. Throws Error if a request for a
/// space can't be met or the compiler can't be run.
[[nodiscard]] Artifact build_artifact(const CompileRequest& request, const backend::Compiler& compiler);
/// Whether the artifact's computed includes still find the same text. The cache key covers all other headers.
[[nodiscard]] bool has_same_headers(const Artifact& artifact, const CompileRequest& request);
/// Compiles once more with the artifact's layout, for the PTX, which isn't stored. Throws Error if that can't be done.
[[nodiscard]] std::string assembly_of(const Artifact& artifact, const CompileRequest& request,
                                      const backend::Compiler& compiler);

}  // namespace kiln::compile
