#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace kiln::tool {

/// How a job ended.
struct JobEnd {
  bool crashed = false;
  /// What the job returned, or how its process ended.
  std::string text;
};

/// Runs `work(0)` to `work(jobs - 1)` in forked processes, and calls `finished` in this one as each ends. A job that
/// crashes its process affects no other job. The caller must have no other threads.
void run_in_processes(std::size_t jobs, unsigned processes, const std::function<std::string(std::size_t)>& work,
                      const std::function<void(std::size_t, const JobEnd&)>& finished);

}  // namespace kiln::tool
