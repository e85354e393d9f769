#include "engine/support/log.hpp"

#include <cstdio>
#include <utility>

#include "engine/support/environment.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

void print(LogLevel level, std::string_view message) {
  // One write, so that lines of several threads or ranks don't mix.
  const std::string line = concat(level == LogLevel::warning ? "kiln: warning: " : "kiln: ", message, '\n');
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

Log::Log(Sink sink) : sink_(std::move(sink)), verbose_(sink_ || environment_flag("KILN_LOG")) {
  if (!sink_) sink_ = print;
}

void Log::info(std::string_view message) const {
  if (verbose_) sink_(LogLevel::info, message);
}

void Log::warn(std::string_view message) const { sink_(LogLevel::warning, message); }

}  // namespace kiln
