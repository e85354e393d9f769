#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace kiln::bench {

enum class Unit : std::uint8_t { seconds, bytes_per_second };

/// A bound on a row's ratio, or none.
struct Target {
  enum class Bound : std::uint8_t { none, at_most, at_least };
  Bound bound = Bound::none;
  double ratio = 0;
};

[[nodiscard]] constexpr Target at_most(double ratio) { return {Target::Bound::at_most, ratio}; }
[[nodiscard]] constexpr Target at_least(double ratio) { return {Target::Bound::at_least, ratio}; }

/// A figure beside its baseline. The ratio is `figure / baseline`.
struct Row {
  std::string name;
  double figure = 0;
  std::string baseline_name;
  double baseline = 0;
  Target target{};
  Unit unit = Unit::seconds;

  [[nodiscard]] double ratio() const { return figure / baseline; }
  [[nodiscard]] bool missed() const;
};

/// Three or four digits and a fitting prefix: "3.91 us", "2870 GB/s".
[[nodiscard]] std::string format(double value, Unit unit);

/// Prints lines of cells as a Markdown table whose columns line up. The first line is the heading.
void print_table(std::ostream& out, const std::vector<std::vector<std::string>>& lines);
void print_rows(std::ostream& out, const std::vector<Row>& rows);

}  // namespace kiln::bench
