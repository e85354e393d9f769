#pragma once

#include <optional>
#include <string>

#include "engine/explain/plan_table.hpp"
#include "engine/tool/report.hpp"

namespace kiln::tool {

/// What `kiln explain` has to say of one variant. A problem leaves the rest as far as it got.
struct Explanation {
  std::string place;  ///< "run.jsonl, line 3" or "entry 8ad83620d002".
  std::string kernel{};
  std::string compiler{};
  std::string debug_level{};  ///< What the code has for debugging, if anything.
  std::optional<explain::PlanTable> table{};
  std::string source{};
  std::string ptx{};
  std::string note{};
  std::string problem{};

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;
};

}  // namespace kiln::tool
