#pragma once

#include <chrono>
#include <concepts>
#include <thread>

namespace kiln {

/// Waits until `done` or the time limit. It polls, since locks and condition variables are unsafe around fork and exit.
void poll_until(const std::predicate auto& done, std::chrono::seconds limit = std::chrono::years(1)) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!done() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace kiln
