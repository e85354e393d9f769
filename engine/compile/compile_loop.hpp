#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/digest.hpp"
#include "engine/backends/compiler.hpp"
#include "engine/codegen/compile_request.hpp"
#include "engine/layout/layout.hpp"

namespace kiln::compile {

/// What building a recipe for a target gives.
struct Artifact {
  std::optional<backend::Image> image;  ///< Absent if the source doesn't compile.
  std::string failure;                  ///< Then, why not.
  std::vector<layout::Assignment> assignments;
  /// Includes that macros spell, found only when the compiler asked for them, and the digest of all headers with them.
  std::vector<std::string> late_includes;
  cache::Digest headers;
};

/// Places, compiles, inspects and places again until the layout suits the code. Throws Error if a request for a
/// space can't be met or the compiler can't be run.
[[nodiscard]] Artifact build_artifact(const codegen::CompileRequest& request, const backend::Compiler& compiler);
/// Compiles once more with the artifact's layout, for the PTX, which isn't stored. Throws Error if that can't be done.
[[nodiscard]] std::string assembly_of(const Artifact& artifact, const codegen::CompileRequest& request,
                                      const backend::Compiler& compiler);

}  // namespace kiln::compile
