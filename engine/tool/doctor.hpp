#pragma once

#include <string>

#include "engine/tool/report.hpp"

namespace kiln::tool {

/// What this machine has of all that kiln uses, and the remedy for what it lacks. It is ok if the cache can be used
/// and there is a GPU or a compiler: a login node has only the one, and a production node only the other.
[[nodiscard]] Report doctor(const std::string& cache_dir);

}  // namespace kiln::tool
