#pragma once

#include <kiln/plan.hpp>

#include <string_view>

#include "engine/runtime/kernel_state.hpp"

namespace kiln::runtime {

[[nodiscard]] Plan make_plan(detail::KernelState& kernel, std::string_view target, const Range& range,
                             std::uint64_t reductions, detail::Arguments arguments);

}  // namespace kiln::runtime
