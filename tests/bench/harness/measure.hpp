#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <vector>

namespace kiln::bench {

/// Runs one side of a comparison once, and returns its time in seconds.
using Trial = std::function<double()>;

[[nodiscard]] double seconds(std::invocable auto&& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Makes a trial that calls `launch` repeatedly, then `wait`, and returns the time for each launch.
[[nodiscard]] Trial train(int launches, std::invocable auto launch, std::invocable auto wait) {
  return [=] {
    return seconds([&] {
             for (int n = 0; n < launches; ++n) launch();
             wait();
           }) /
           launches;
  };
}

/// Returns each trial's median time. The trials take turns, so that a drift in the machine's speed affects them all
/// alike. The first round is a warm-up, and isn't counted.
[[nodiscard]] std::vector<double> medians(int repeats, const std::vector<Trial>& trials);

}  // namespace kiln::bench
