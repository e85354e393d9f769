#pragma once

#include <kiln/options.hpp>

#include <optional>

#include "cache/store.hpp"
#include "engine/build/builder.hpp"
#include "engine/support/log.hpp"

namespace kiln::build {

/// Gives a recipe's artifact from the disk cache, or else builds and stores it, once among all threads and processes.
class ArtifactCache {
 public:
  /// A kernel's own mistake is compiled anew in each run, for its message. A demotion's verdict is stored.
  enum class Failure : bool { forget, store };

  struct Obtained {
    Artifact artifact;
    bool compiled = false;
  };

  ArtifactCache(const EngineOptions& options, const Log& log);

  [[nodiscard]] Obtained obtain(const Recipe& recipe, const backend::Compiler& compiler, Failure failure) const;

 private:
  std::optional<cache::Store> store_;
};

}  // namespace kiln::build
