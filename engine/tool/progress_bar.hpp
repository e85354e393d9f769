#pragma once

#include <cstddef>

namespace kiln::tool {

/// Draws a bar on standard error, if that is a terminal. The bar is erased at the end of the scope.
class ProgressBar {
 public:
  ProgressBar(std::size_t total, bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(bool failed);

 private:
  void draw() const;

  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  bool shown_;
};

}  // namespace kiln::tool
