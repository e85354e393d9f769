#pragma once

#include <string>

#include "engine/tool/report.hpp"

namespace kiln::tool {

/// Reports what this machine has of what kiln uses, with the remedy for anything missing. The report is ok if the cache
/// can be used and there is a GPU or a compiler: a login node may have only a compiler, and a compute node only a GPU.
[[nodiscard]] Report doctor(const std::string& cache_dir);

}  // namespace kiln::tool
