#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tool/report.hpp"

namespace kiln::tool {

struct WarmOptions {
  std::vector<std::string> records;        ///< "-" is standard input.
  std::vector<std::string> targets;        ///< Empty: the device that a run here would use.
  std::vector<std::string> moved_folders;  ///< OLD=NEW.
  std::string cache_dir;
  std::size_t param_limit = 0;
  unsigned processes = 0;  ///< 0: one for each core.
  bool progress = true;
  std::size_t only_line = 0;  ///< The one line to read of each record file. 0: all of them.
};

/// The target of the device that a run here would use. Throws Error if none can be opened.
[[nodiscard]] std::string default_target();

/// Builds every recorded variant for every target into the cache. Throws Error only if it can't begin.
[[nodiscard]] Report warm(const WarmOptions& options);

/// Builds one variant for `warm`, whose workers are copies of this command. Throws Error if that fails.
[[nodiscard]] std::string answer_warm_request(std::string_view request);

}  // namespace kiln::tool
