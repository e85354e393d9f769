#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/build/demotion_trials.hpp"

namespace kiln::build {

/// "WHAT is HERE here, and THERE there".
[[nodiscard]] std::string contrast(std::string_view what, std::string_view here, std::string_view there);

/// A sentence for each member that differs between a launch's shape, "here", and a cached one, "there".
[[nodiscard]] std::vector<std::string> shape_differences(const closure::Shape& here, const closure::Shape& there);

/// The folds and lengths of `here` that are run-time values in `there`. The shapes may differ otherwise too.
[[nodiscard]] Demotions lacking_folds(const closure::Shape& here, const closure::Shape& there);

}  // namespace kiln::build
