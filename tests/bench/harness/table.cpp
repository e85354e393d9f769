#include "tests/bench/harness/table.hpp"

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <sstream>

namespace kiln::bench {
namespace {

[[nodiscard]] std::string digits(double value) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(value >= 100 ? 0 : value >= 10 ? 1 : 2) << value;
  return text.str();
}

}  // namespace

bool Row::missed() const {
  switch (target.bound) {
    case Target::Bound::at_most: return !(ratio() <= target.ratio);
    case Target::Bound::at_least: return !(ratio() >= target.ratio);
    default: return false;
  }
}

std::string format(double value, Unit unit) {
  if (unit == Unit::bytes_per_second) return digits(value / 1e9) + " GB/s";
  if (value >= 1) return digits(value) + " s";
  return value >= 1e-3 ? digits(value * 1e3) + " ms" : digits(value * 1e6) + " us";
}

void print_table(std::ostream& out, const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const auto& cells : lines) {
    for (std::size_t n = 0; n < widths.size(); ++n) widths[n] = std::max(widths[n], cells.at(n).size());
  }
  const auto print_line = [&](const std::vector<std::string>& cells, char padding) {
    for (std::size_t n = 0; n < widths.size(); ++n) {
      out << "| " << cells[n] << std::string(widths[n] - cells[n].size(), padding) << ' ';
    }
    out << "|\n";
  };
  print_line(lines.front(), ' ');
  print_line(std::vector<std::string>(widths.size()), '-');
  for (std::size_t n = 1; n < lines.size(); ++n) print_line(lines[n], ' ');
}

void print_rows(std::ostream& out, const std::vector<Row>& rows) {
  std::vector<std::vector<std::string>> lines{{"measured", "figure", "against", "baseline", "ratio", "target", "met"}};
  for (const Row& row : rows) {
    std::string target;
    std::string verdict;
    if (row.target.bound != Target::Bound::none) {
      target = (row.target.bound == Target::Bound::at_most ? "<= " : ">= ") + digits(row.target.ratio);
      verdict = row.missed() ? "NO" : "yes";
    }
    lines.push_back({row.name, format(row.figure, row.unit), row.baseline_name, format(row.baseline, row.unit),
                     digits(row.ratio()), target, verdict});
  }
  print_table(out, lines);
}

}  // namespace kiln::bench
