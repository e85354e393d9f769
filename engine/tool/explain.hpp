#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/tool/report.hpp"

namespace kiln::tool {

struct ExplainOptions {
  std::string subject;   ///< A record file, a cache entry's file, the start of its key, or a kernel's name.
  std::size_t line = 0;  ///< The one line to read of a record file. 0: all of them.
  std::string target;    ///< Empty: the default device's for a record file, and any for cache entries.
  std::vector<std::string> moved_folders;
  std::string cache_dir;
  bool source = false;
  bool ptx = false;
};

/// Shows the plan of each variant that the subject names. Throws Error if it names none.
[[nodiscard]] Report explain(const ExplainOptions& options);

}  // namespace kiln::tool
