#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/compile/demotion_trials.hpp"

namespace kiln::explain {

/// "WHAT is HERE here, and THERE there".
[[nodiscard]] std::string contrast(std::string_view what, std::string_view here, std::string_view there);

/// A sentence for each member that differs between a launch's shape, "here", and a cached one, "there".
[[nodiscard]] std::vector<std::string> shape_differences(const layout::Shape& here, const layout::Shape& there);

/// The folds and lengths of `here` that are run-time values in `there`. The shapes may differ otherwise too.
[[nodiscard]] compile::Demotions lacking_folds(const layout::Shape& here, const layout::Shape& there);

}  // namespace kiln::explain
