#include "engine/backends/cpu/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "engine/backends/cpu/fork_watch.hpp"
#include "engine/support/arithmetic.hpp"

namespace kiln::cpu {
namespace {

constexpr index pieces_per_thread = 8;
/// Less work than this is done before a worker could take its share.
constexpr double inline_nanoseconds = 15'000;
/// What timing a stretch of iterations costs a thread whose caches are cold.
constexpr index timing_nanoseconds = 200;
/// A multiple of the iterations in one turn of any vectorised loop.
constexpr index vector_iterations = 64;

[[nodiscard]] index now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Whole rows, or else whole vectors, where there are enough of them to keep the pieces even.
[[nodiscard]] index piece_length(index iterations, index row, index pieces) {
  const index length = divide_up(iterations, pieces);
  if (length >= row) return length - length % row;
  return length >= vector_iterations ? length - length % vector_iterations : length;
}

/// A launch cut into pieces of one length, which adds up the time that they take.
class TimedPieces final : public Pieces {
 public:
  TimedPieces(Invocation& invocation, index iterations, index most_pieces, bool one_by_one)
      : invocation_(invocation),
        iterations_(iterations),
        length_(piece_length(iterations, invocation.row_length(), most_pieces)),
        count_(divide_up(iterations, length_)),
        one_by_one_(one_by_one) {}

  void run(index first, index last, int slot) noexcept override {
    (void)shared_out_.load(std::memory_order_acquire);
    const index start = now();
    for (const index step = one_by_one_ ? 1 : last - first; first < last; first += step) {
      invocation_.run(first * length_, first + step == count_ ? iterations_ : (first + step) * length_, slot);
    }
    nanoseconds_.fetch_add(std::max<index>(now() - start - timing_nanoseconds, 0), std::memory_order_release);
  }

  /// oneTBB orders the workers after this thread, and this thread after them. The atomics here do so again, where
  /// ThreadSanitizer can see it.
  void share_out(const Plugin& plugin, index first) {
    shared_out_.store(true, std::memory_order_release);
    plugin.run_parallel(*this, first, count_);
    (void)nanoseconds_.load(std::memory_order_acquire);
  }

  [[nodiscard]] index count() const { return count_; }
  [[nodiscard]] double nanoseconds() const { return static_cast<double>(nanoseconds_.load()); }

 private:
  Invocation& invocation_;
  index iterations_;
  index length_;
  index count_;
  bool one_by_one_;
  std::atomic<bool> shared_out_{false};
  std::atomic<index> nanoseconds_{0};
};

}  // namespace

Scheduler::Scheduler(const Plugin& plugin, bool fixed_cuts)
    : plugin_(plugin),
      fixed_cuts_(fixed_cuts),
      most_pieces_(pieces_per_thread * std::max(std::thread::hardware_concurrency(), 1U)) {}

int Scheduler::slots() const { return may_use_workers(plugin_) ? plugin_.slots() : 1; }

void Scheduler::run(Invocation& invocation, index iterations) {
  if (iterations == 1) return invocation.run(0, 1, 0);

  TimedPieces pieces(invocation, iterations, most_pieces_, fixed_cuts_);
  const auto count = static_cast<double>(iterations);
  double expected = nanoseconds_each_.load(std::memory_order_relaxed) * count;
  index next = 0;
  if (expected < inline_nanoseconds) {
    // New arguments can make a light kernel heavy: the first piece tells.
    pieces.run(0, ++next, 0);
    expected = pieces.nanoseconds() * static_cast<double>(pieces.count() - next);
  }
  if (expected >= inline_nanoseconds && may_use_workers(plugin_)) {
    pieces.share_out(plugin_, next);
  } else {
    pieces.run(next, pieces.count(), 0);
  }
  nanoseconds_each_.store(pieces.nanoseconds() / count, std::memory_order_relaxed);
}

}  // namespace kiln::cpu
