#include "engine/support/process/exit.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "engine/support/process/fork.hpp"
#include "engine/support/process/polling.hpp"

namespace kiln {
namespace {

enum class Life : std::uint8_t { running, waiting_at_exit, ended };

constexpr std::chrono::seconds brief_exit_delay{2};

constinit std::atomic<Life> life = Life::running;
constinit std::array<std::atomic<int>, 2> exit_delays{};
constinit thread_local std::array<int, 2> own_exit_delays{};
constinit thread_local bool is_own_thread = false;
constinit std::atomic<bool> ever_delayed = false;
constinit std::atomic<bool> worked_since_renewal = false;

[[nodiscard]] bool others_are_done(ExitDelay::Kind kind) {
  const auto which = static_cast<std::size_t>(kind);
  return exit_delays[which] == own_exit_delays[which];
}

void wait_for_work() {
  if (Life expected = Life::running; !life.compare_exchange_strong(expected, Life::waiting_at_exit)) return;
  poll_until([] { return others_are_done(ExitDelay::Kind::until_done); });
  poll_until([] { return others_are_done(ExitDelay::Kind::brief); }, brief_exit_delay);
  life = Life::ended;
}

/// Exit handlers run newest first, and a compiler keeps making statics, so no handler stays ahead of all their
/// destructors. But exit() first destroys its own thread's thread_locals, so a handler added here is the newest.
struct LastInThread {
  ~LastInThread() {
    // The end of the main thread means an exit. Other threads may start and end without limit, so they add a handler
    // only if kiln has been working since the last one was added.
    if (ever_delayed && (::gettid() == ::getpid() || worked_since_renewal || exit_delays[0] + exit_delays[1] != 0))
      renew_exit_handler();
  }
};

[[maybe_unused]] const int watching_exit = [] {
  watch_exit_of_this_thread();
  return ::pthread_atfork(nullptr, nullptr, [] {
    for (std::size_t i = 0; i < exit_delays.size(); ++i) exit_delays[i] = own_exit_delays[i];
  });
}();

}  // namespace

bool is_exiting() noexcept { return life != Life::running; }

ExitDelay::ExitDelay(Kind kind) noexcept : kind_(kind) {
  const auto which = static_cast<std::size_t>(kind);
  if (!ever_delayed.exchange(true)) renew_exit_handler();
  watch_exit_of_this_thread();
  ++exit_delays[which];
  holds_ = !is_exiting();
  holds_ ? ++own_exit_delays[which] : --exit_delays[which];
}

ExitDelay::~ExitDelay() {
  if (!holds_) return;
  worked_since_renewal = true;
  --own_exit_delays[static_cast<std::size_t>(kind_)];
  --exit_delays[static_cast<std::size_t>(kind_)];
}

void watch_exit_of_this_thread() noexcept {
  if (is_own_thread) return;
  [[maybe_unused]] thread_local const LastInThread last;
}

void renew_exit_handler() noexcept {
  if (is_exiting()) return;
  const ForkDelay delay;  // atexit takes a lock that a forked child would need in order to exit.
  worked_since_renewal = false;
  (void)std::atexit(wait_for_work);
}

void mark_own_thread() noexcept { is_own_thread = true; }

bool is_left_behind() noexcept { return is_own_thread && life == Life::ended; }

}  // namespace kiln
