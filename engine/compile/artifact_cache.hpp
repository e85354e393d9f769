#pragma once

#include <kiln/options.hpp>

#include <functional>
#include <optional>

#include "cache/store.hpp"
#include "engine/compile/compile_loop.hpp"
#include "engine/compile/demotion_trials.hpp"
#include "engine/compile/manifest.hpp"
#include "engine/compile/recent_variants.hpp"
#include "engine/support/log.hpp"

namespace kiln::compile {

/// Gives a recipe's artifact from the disk cache, or else builds and stores it, once among all threads and processes.
class ArtifactCache {
 public:
  /// A kernel's own mistake is compiled anew in each run, for its message. A demotion's verdict is stored.
  enum class Failure : bool { forget, store };

  struct Obtained {
    Artifact artifact;
    bool compiled = false;
    /// Where nothing can be compiled, the artifact may be that of a variant with these as run-time values.
    Demotions lacking{};
  };

  ArtifactCache(const EngineOptions& options, const Log& log);

  /// Throws Error, saying what differs from the nearest entry, on a miss that may not or can't be compiled.
  [[nodiscard]] Obtained obtain(const codegen::CompileRequest& request, const backend::Compiler& compiler,
                                Failure failure) const;
  /// That very variant, if it is there.
  [[nodiscard]] std::optional<Artifact> find(const codegen::CompileRequest& request, const backend::Compiler& compiler,
                                             Failure failure) const;

 private:
  [[nodiscard]] Obtained find_or_build(const codegen::CompileRequest& request, const backend::Compiler& compiler,
                                       Failure failure) const;
  [[nodiscard]] Obtained obtain_without_compiling(const codegen::CompileRequest& request,
                                                  const backend::Compiler& compiler) const;
  [[nodiscard]] std::string why_missed(const codegen::CompileRequest& request, const backend::Compiler& compiler,
                                       std::size_t most) const;
  /// Visits the entries of kernels with this one's name, up to `most` of them, the most recently used first.
  void for_each_relative(const codegen::CompileRequest& request, std::size_t most,
                         const std::function<void(const Manifest&)>& visit) const;

  Log log_;
  bool cache_only_;
  std::optional<cache::Store> store_;
  mutable RecentVariants recent_;  ///< Kept only for the log.
};

}  // namespace kiln::compile
