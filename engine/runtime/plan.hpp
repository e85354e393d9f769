#pragma once

#include <kiln/detail/argument_comparer.hpp>
#include <kiln/plan.hpp>

#include <string_view>

#include "engine/explain/plan_table.hpp"
#include "engine/runtime/kernel_state.hpp"

namespace kiln::runtime {

/// Finds or builds the variant that these arguments need on the target, and describes it.
[[nodiscard]] Plan make_plan(detail::KernelState& kernel, std::string_view target, const Range& range,
                             std::uint64_t reductions, detail::Arguments arguments);
/// Describes a variant without a launch's values, so sizes that depend on them are marked as varying. `output` is the
/// variant's, with such paths as the caller knows.
[[nodiscard]] explain::PlanTable outline_plan(const Variant& variant, std::string_view target, bool has_shared_memory,
                                              std::string output);
/// The generated source, as `Plan::source` has it. The compiler needn't be installed.
[[nodiscard]] std::string source_of(const Variant& variant, const source::KernelSource& kernel,
                                    const backend::Compiler& compiler);

}  // namespace kiln::runtime
