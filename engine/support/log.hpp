#pragma once

#include <kiln/options.hpp>

#include <functional>
#include <string_view>

namespace kiln {

/// Where an engine's messages go: all of them to the host's callback, or else warnings to standard error, and the
/// rest too under KILN_LOG. What the callback throws is dropped, and it is never entered from within itself.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  explicit Log(Sink sink = {});

  /// Lets a caller skip composing a message that nobody reads.
  [[nodiscard]] bool wants_info() const { return verbose_; }
  void info(std::string_view message) const;
  void warn(std::string_view message) const;

  /// Whether the calling thread is in a callback, of any engine.
  [[nodiscard]] static bool in_callback() noexcept;
  /// Call before waiting for anything that logs. A callback could be waiting for itself, so there it throws Error.
  static void refuse_wait_in_callback();

 private:
  Sink sink_;
  bool verbose_;
};

}  // namespace kiln
