#include "engine/compile/recent_variants.hpp"

#include <algorithm>

namespace kiln::compile {
namespace {

constexpr std::size_t max_recent_variants = 256;

}  // namespace

void RecentVariants::note(const CompileRequest& request, const backend::Compiler& compiler) {
  Manifest manifest = Manifest::of(request, compiler.target());
  manifest.results.push_back({.compiler = compiler.identity().value_or(""), .artifact = ""});
  const cache::Key key = key_of(request, manifest);
  const std::lock_guard lock(mutex_);
  noted_.remove_if([&](const Noted& noted) { return noted.key == key; });
  noted_.push_front({key, std::move(manifest)});
  if (noted_.size() > max_recent_variants) noted_.pop_back();
}

bool RecentVariants::has(const CompileRequest& request, const backend::Compiler& compiler) const {
  const cache::Key key = key_of(request, Manifest::of(request, compiler.target()));
  const std::lock_guard lock(mutex_);
  return std::ranges::find(noted_, key, &Noted::key) != noted_.end();
}

void RecentVariants::for_each_with_same_name(const CompileRequest& request,
                                             const std::function<void(const Manifest&)>& visit) const {
  const cache::Digest group = group_of(request);
  const std::lock_guard lock(mutex_);
  for (const Noted& noted : noted_) {
    if (noted.key.group == group) visit(noted.manifest);
  }
}

}  // namespace kiln::compile
