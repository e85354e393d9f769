#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/digest.hpp"
#include "engine/backend/compiler.hpp"
#include "engine/build/recipe.hpp"
#include "engine/closure/layout.hpp"

namespace kiln::build {

/// What building a recipe for a target gives.
struct Artifact {
  std::optional<backend::Image> image;  ///< Absent if the source doesn't compile.
  std::string failure;                  ///< Then, why not.
  std::vector<closure::Assignment> assignments;
  /// Includes that macros spell, found only when the compiler asked for them, and the digest of all headers with them.
  std::vector<std::string> late_includes;
  cache::Digest headers;
};

/// Places, compiles, inspects and places again until the layout suits the code. Throws Error if a request for a
/// space can't be met or the compiler can't be run.
[[nodiscard]] Artifact build_artifact(const Recipe& recipe, const backend::Compiler& compiler);
/// Compiles once more with the artifact's layout, for the PTX, which isn't stored. Throws Error if that can't be done.
[[nodiscard]] std::string assembly_of(const Artifact& artifact, const Recipe& recipe,
                                      const backend::Compiler& compiler);

}  // namespace kiln::build
