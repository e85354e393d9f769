#include "engine/build/artifact_cache.hpp"

#include <kiln/error.hpp>

#include <stdexcept>

#include "engine/build/manifest.hpp"
#include "engine/support/text.hpp"

namespace kiln::build {
namespace {

constexpr std::size_t max_results = 8;

[[nodiscard]] bool has_same_headers(const Artifact& artifact, const Recipe& recipe) {
  if (artifact.late_includes.empty()) return true;
  source::HeaderSet headers = recipe.headers();
  for (const std::string& spelling : artifact.late_includes) (void)headers.add(spelling);
  return headers.digest() == artifact.headers;
}

/// With no compiler installed, any compiler's result serves.
[[nodiscard]] std::optional<Artifact> usable_artifact(const Manifest& manifest, const Recipe& recipe,
                                                      const std::optional<std::string>& compiler,
                                                      ArtifactCache::Failure failure) {
  for (const Manifest::Result& result : manifest.results) {
    if (result.abi != launch_abi || (compiler && result.compiler != compiler)) continue;
    Artifact artifact = decode_artifact(result.artifact);
    if ((artifact.image || failure == ArtifactCache::Failure::store) && has_same_headers(artifact, recipe))
      return artifact;
  }
  return std::nullopt;
}

/// Other compilers' results under the same key are kept.
void add_earlier_results(Manifest& manifest, const std::optional<std::string>& stored) {
  if (!stored) return;
  try {
    for (Manifest::Result& result : decode_manifest(*stored).results) {
      const bool replaced = result.abi == launch_abi && result.compiler == manifest.results.front().compiler;
      if (!replaced && manifest.results.size() < max_results) manifest.results.push_back(std::move(result));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the lookup has logged it, and it is being replaced.
  }
}

}  // namespace

ArtifactCache::ArtifactCache(const EngineOptions& options, const Log& log) {
  if (!options.disk_cache) return;
  try {
    cache::Settings settings = cache::settings_from_environment(options.cache_dir);
    settings.log = [log](cache::Severity severity, std::string_view message) {
      severity == cache::Severity::warning ? log.warn(message) : log.info(message);
    };
    store_.emplace(std::move(settings));
  } catch (const std::invalid_argument& error) {
    throw Error(error.what());
  }
}

ArtifactCache::Obtained ArtifactCache::obtain(const Recipe& recipe, const backend::Compiler& compiler,
                                              Failure failure) const {
  const std::optional<std::string> identity = compiler.identity();
  Manifest manifest = Manifest::of(recipe, compiler.target());
  const cache::Key key = key_of(recipe, manifest);

  std::optional<Artifact> found;
  const cache::Accept accept = [&](std::string_view blob) {
    found = usable_artifact(decode_manifest(blob), recipe, identity, failure);
    return found.has_value();
  };
  if (store_ && store_->find(key, accept)) return {std::move(*found), false};
  if (!identity) {
    throw Error(
        concat("it isn't in the cache for ", compiler.target(), ", and can't be compiled. ", compiler.remedy()));
  }
  const cache::Claim claim = store_ ? store_->lock(key, accept) : cache::Claim();
  if (claim.found()) return {std::move(*found), false};

  Artifact artifact = build_artifact(recipe, compiler);
  if (store_ && (artifact.image || failure == Failure::store)) {
    manifest.results.push_back({.compiler = *identity, .artifact = encode(artifact)});
    add_earlier_results(manifest, store_->peek_own(key));
    store_->put(key, encode(manifest));
  }
  return {std::move(artifact), true};
}

}  // namespace kiln::build
