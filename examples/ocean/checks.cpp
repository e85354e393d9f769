#include "examples/ocean/checks.hpp"

#include <cmath>
#include <cstddef>
#include <numeric>

namespace ocean {
namespace {

/// Unlike std::max, it never drops a NaN.
[[nodiscard]] double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

[[nodiscard]] double difference(const Cells& a, const Cells& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, worse,
                            [](double x, double y) { return std::abs(x - y); });
}

// Sums use long double, so that on a large grid their own rounding isn't mistaken for drift.
[[nodiscard]] long double volume(const Snapshot& values) {
  return std::accumulate(values.h.begin(), values.h.end(), 0.0L);
}

[[nodiscard]] long double amount(const Snapshot& values, std::size_t tracer) {
  return std::inner_product(values.h.begin(), values.h.end(), values.tracers[tracer].begin(), 0.0L);
}

[[nodiscard]] double drift(long double before, long double after) {
  return static_cast<double>(std::abs(after / before - 1));
}

}  // namespace

double largest_difference(const Snapshot& a, const Snapshot& b) {
  const double flow = worse(difference(a.h, b.h), worse(difference(a.u, b.u), difference(a.v, b.v)));
  return std::inner_product(a.tracers.begin(), a.tracers.end(), b.tracers.begin(), flow, worse, difference);
}

double largest_drift(const Snapshot& before, const Snapshot& after) {
  double largest = drift(volume(before), volume(after));
  for (std::size_t t = 0; t < before.tracers.size(); ++t) {
    largest = worse(largest, drift(amount(before, t), amount(after, t)));
  }
  return largest;
}

}  // namespace ocean
