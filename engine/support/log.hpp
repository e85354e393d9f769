#pragma once

#include <kiln/options.hpp>

#include <functional>
#include <string_view>

namespace kiln {

/// Sends an engine's messages to the host's log callback. Without one, it prints warnings to standard error, and under
/// KILN_LOG all messages. Exceptions from the callback are ignored, and it is never called from within itself.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  explicit Log(Sink sink = {});

  /// Lets a caller skip composing a message that nobody reads.
  [[nodiscard]] bool wants_info() const { return verbose_; }
  void info(std::string_view message) const;
  void warn(std::string_view message) const;

  /// Whether the calling thread is inside the log callback of any engine.
  [[nodiscard]] static bool in_callback() noexcept;
  /// Throws Error inside a log callback. Call it before waiting for work that logs, since that work may be the caller.
  static void refuse_wait_in_callback();

 private:
  Sink sink_;
  bool verbose_;
};

}  // namespace kiln
