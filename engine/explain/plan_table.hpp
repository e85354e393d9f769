#pragma once

#include <kiln/plan.hpp>

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::explain {

/// A Plan as a table, with a row for each part, scratch array and fold.
class PlanTable {
 public:
  /// Stands for a size that only a launch's values decide.
  static constexpr std::size_t varies = std::numeric_limits<std::size_t>::max();

  struct Row {
    std::string path;
    std::size_t bytes = 0;
    std::string_view space;
    std::string reason;
  };

  /// `has_all_global_bytes` is false if the plan's `global_bytes` leaves out parts whose size varies.
  PlanTable(Plan plan, bool has_all_global_bytes);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::vector<Row> rows() const;
  [[nodiscard]] std::string text() const;

 private:
  Plan plan_;
  bool has_all_global_bytes_;
};

}  // namespace kiln::explain
