#pragma once

#include "cache/settings.hpp"
#include "engine/tool/report.hpp"

// The subcommands of `kiln cache`. Failures throw std::runtime_error.
namespace kiln::tool {

[[nodiscard]] Report cache_stats(const cache::Settings& settings);
[[nodiscard]] Report cache_ls(const cache::Settings& settings);
/// The report isn't ok if any cache entry is damaged or can't be read.
[[nodiscard]] Report cache_verify(const cache::Settings& settings);
[[nodiscard]] Report cache_prune(const cache::Settings& settings);
[[nodiscard]] Report cache_clear(const cache::Settings& settings);

}  // namespace kiln::tool
