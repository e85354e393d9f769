#include "engine/build/recent_variants.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

constexpr std::size_t max_recent_variants = 256;

}  // namespace

void RecentVariants::note(const Recipe& recipe, const backend::Compiler& compiler) {
  Manifest manifest = Manifest::of(recipe, compiler.target());
  manifest.results.push_back({.compiler = compiler.identity().value_or(""), .artifact = ""});
  const cache::Key key = key_of(recipe, manifest);
  const std::lock_guard lock(mutex_);
  noted_.remove_if([&](const Noted& noted) { return noted.key == key; });
  noted_.push_front({key, std::move(manifest)});
  if (noted_.size() > max_recent_variants) noted_.pop_back();
}

bool RecentVariants::has(const Recipe& recipe, const backend::Compiler& compiler) const {
  const cache::Key key = key_of(recipe, Manifest::of(recipe, compiler.target()));
  const std::lock_guard lock(mutex_);
  return std::ranges::find(noted_, key, &Noted::key) != noted_.end();
}

void RecentVariants::for_each_relative(const Recipe& recipe, const std::function<void(const Manifest&)>& visit) const {
  const cache::Digest group = group_of(recipe);
  const std::lock_guard lock(mutex_);
  for (const Noted& noted : noted_) {
    if (noted.key.group == group) visit(noted.manifest);
  }
}

}  // namespace kiln::build
