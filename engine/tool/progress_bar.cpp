#include "engine/tool/progress_bar.hpp"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "engine/support/environment.hpp"
#include "engine/support/text.hpp"

namespace kiln::tool {

ProgressBar::ProgressBar(std::size_t total, bool wanted)
    : total_(total),
      shown_(wanted && total != 0 && ::isatty(STDERR_FILENO) != 0 && environment_text("TERM") != "dumb") {
  draw();
}

ProgressBar::~ProgressBar() {
  if (shown_) (void)std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::advance(bool failed) {
  ++done_;
  failed_ += failed ? 1 : 0;
  draw();
}

void ProgressBar::draw() const {
  if (!shown_) return;
  constexpr std::size_t width = 40;
  const std::size_t filled = width * done_ / total_;
  const std::string line = concat("\r[", std::string(filled, '#'), std::string(width - filled, '.'), "] ", done_, '/',
                                  total_, failed_ == 0 ? "" : concat(", ", failed_, " failed"));
  (void)std::fputs(line.c_str(), stderr);
}

}  // namespace kiln::tool
