#include "engine/support/log.hpp"

#include <kiln/error.hpp>

#include <cxxabi.h>

#include <cstdio>
#include <utility>
#include <vector>

#include "engine/support/environment.hpp"
#include "engine/support/process/exit.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

void print(LogLevel level, std::string_view message) {
  // A single write keeps the lines of several threads or MPI ranks from mixing.
  const std::string line = concat(level == LogLevel::warning ? "kiln: warning: " : "kiln: ", message, '\n');
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

/// The delivery of one message to a callback. If the callback calls kiln and so causes more messages, they are held
/// back until it returns, since it may hold a lock. Messages that those cause in turn are dropped, to prevent a loop.
class Delivery {
 public:
  static void send(const Log::Sink& sink, LogLevel level, std::string_view message) {
    if (is_left_behind()) return;
    if (current != nullptr) return current->caused_.push_back({sink, level, std::string(message)});
    Delivery delivery;
    call(sink, level, message);
    for (const Message& caused : std::exchange(delivery.caused_, {})) call(caused.sink, caused.level, caused.text);
  }
  [[nodiscard]] static bool is_under_way() { return current != nullptr; }

  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

 private:
  struct Message {
    Log::Sink sink;
    LogLevel level;
    std::string text;
  };

  Delivery() { current = this; }
  ~Delivery() { current = nullptr; }

  static void call(const Log::Sink& sink, LogLevel level, std::string_view message) {
    try {
      sink(level, message);
    } catch (const abi::__forced_unwind&) {
      throw;         // The thread is being cancelled.
    } catch (...) {  // NOLINT(bugprone-empty-catch): a log that fails mustn't fail a launch.
    }
  }

  static inline constinit thread_local Delivery* current = nullptr;
  std::vector<Message> caused_;
};

}  // namespace

Log::Log(Sink sink) : sink_(std::move(sink)), verbose_(sink_ || environment_flag("KILN_LOG")) {
  if (!sink_) sink_ = print;
}

void Log::info(std::string_view message) const {
  if (verbose_) Delivery::send(sink_, LogLevel::info, message);
}

void Log::warn(std::string_view message) const { Delivery::send(sink_, LogLevel::warning, message); }

bool Log::in_callback() noexcept { return Delivery::is_under_way(); }

void Log::refuse_wait_in_callback() {
  if (!in_callback()) return;
  throw Error("a log callback can't use a kernel that is being compiled or launched. Do that after it has returned");
}

}  // namespace kiln
