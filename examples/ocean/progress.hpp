#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

namespace ocean {

/// Shows how far a run is, on standard error: a bar on a terminal, and a line at each quarter anywhere else.
class Progress {
 public:
  explicit Progress(int steps) : steps_(steps) {}

  /// Whether `show` would print anything new. If not, the caller needn't wait for the device.
  [[nodiscard]] bool due(int step) const { return mark(step) > mark(step - 1); }

  void show(int step) const {
    if (!terminal_) {
      std::fprintf(stderr, "step %d of %d\n", step, steps_);
      return;
    }
    const std::string bar(mark(step), '#');
    std::fprintf(stderr, "\r[%-*s] step %d of %d%s", marks_, bar.c_str(), step, steps_, step == steps_ ? "\n" : "");
  }

 private:
  [[nodiscard]] std::size_t mark(long long step) const { return static_cast<std::size_t>(step * marks_ / steps_); }

  int steps_;
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  int marks_ = terminal_ ? 40 : 4;
};

}  // namespace ocean
