#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/tool/report.hpp"

namespace kiln::tool {

struct ExplainOptions {
  std::string subject;   ///< A record, an entry's file, the start of an entry's key, or a kernel's name.
  std::size_t line = 0;  ///< Of a record. 0: all.
  std::string target;    ///< Empty: for a record, the device that a run here would use; for entries, any.
  std::vector<std::string> moved_folders;
  std::string cache_dir;
  bool source = false;
  bool ptx = false;
};

/// Shows the plan of each variant that the subject names. Throws Error if it names none.
[[nodiscard]] Report explain(const ExplainOptions& options);

}  // namespace kiln::tool
