#include "engine/compile/demotion_trials.hpp"

#include <utility>

namespace kiln::compile {
namespace {

void accept_what_compiles(std::span<const layout::Specialization> candidates, Demotions& accepted,
                          const std::function<bool(const Demotions&)>& compiles) {
  Demotions trial = accepted;
  trial.insert(trial.end(), candidates.begin(), candidates.end());
  if (compiles(trial)) {
    accepted = std::move(trial);
  } else if (candidates.size() > 1) {
    accept_what_compiles(candidates.first(candidates.size() / 2), accepted, compiles);
    accept_what_compiles(candidates.subspan(candidates.size() / 2), accepted, compiles);
  }
}

}  // namespace

codegen::VariantSpec demoted(codegen::VariantSpec spec, std::span<const layout::Specialization> demotions) {
  spec.shape = layout::demote(std::move(spec.shape), demotions);
  return spec;
}

Demotions demotions_that_compile(std::span<const layout::Specialization> candidates,
                                 const std::function<bool(const Demotions&)>& compiles) {
  Demotions accepted;
  accept_what_compiles(candidates, accepted, compiles);
  return accepted;
}

}  // namespace kiln::compile
