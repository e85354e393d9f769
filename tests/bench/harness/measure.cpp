#include "tests/bench/harness/measure.hpp"

#include <algorithm>
#include <cstddef>

namespace kiln::bench {

std::vector<double> medians(int repeats, const std::vector<Trial>& trials) {
  for (const Trial& trial : trials) trial();
  std::vector<std::vector<double>> samples(trials.size());
  for (int round = 0; round < repeats; ++round) {
    for (std::size_t n = 0; n < trials.size(); ++n) samples[n].push_back(trials[n]());
  }
  std::vector<double> result;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    result.push_back((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2);
  }
  return result;
}

}  // namespace kiln::bench
