#include <array>
#include <thread>

#include "tests/hosting/work.hpp"

namespace kiln::test {
namespace {

/// In the child of a busy parent, an action may work or say why it can't.
void expect_success_or_fork_error(const std::function<void()>& action) {
  const std::string failure = error_of(action);
  if (failure != "(nothing was thrown)") expect_part(failure, "fork", __LINE__);
}

TEST_CASE("a child forked before any device is opened has all of kiln") {
  run_silently(devices(), [](const std::string& name) {
    const Engine engine;
    plan_fill(engine, name == "cpu" ? "cpu" : "sm_90", 0);
    in_fork([&] { EXPECT(Work(engine, name).runs(1, 1) && Work(name).runs(2, 2)); });
    EXPECT(Work(engine, name).runs(3, 1));
    EXPECT(engine.stats().disk_hits == 1);
  });
}

TEST_CASE("a child uses or drops what it inherits, and its parent goes on") {
  run_silently(devices(), [](const std::string& name) {
    static std::optional<Work> work(name);
    work->prepare(0).get();
    EXPECT(work->runs(1));
    std::optional bound =
        work->fill.bind(work->device.new_stream(), range(Work::length), work->out, Work::table(2), fold(0));
    std::optional pinned = work->device.pinned<int>(1);

    in_fork([] {});
    in_fork([&] { bound.reset(), pinned.reset(), work.reset(); });
    in_fork([&] {
      if (name == "cpu") {
        (*bound)();
        EXPECT(work->holds(2) && work->runs(3) && work->runs(4, 1));
        work->prepare(2).get();
        in_fork([] { EXPECT(work->runs(5, 2)); });
        return;
      }
      constexpr std::string_view why = "CUDA doesn't survive fork";
      EXPECT_ERROR((*bound)(), why);
      EXPECT_ERROR(work->launch(3), why);
      EXPECT_ERROR(work->out.download(), why);
      EXPECT_ERROR(work->device.zeros<int>(1), why);
      EXPECT_ERROR(work->device.new_stream(), why);
      EXPECT_ERROR(work->device.stream().synchronize(), why);
      EXPECT_ERROR(Engine().device(name), why);
      plan_fill(work->engine, "sm_90", 1);
    });
    EXPECT(work->holds(1));
    (*bound)();
    EXPECT(work->holds(2) && work->runs(6, 3));
  });
}

TEST_CASE("a child that inherits an unfinished preparation gets errors, not a wait") {
  run_silently(devices(), [](const std::string& name) {
    static std::atomic<bool> held = false;
    static std::atomic<bool> forked = false;
    const auto hold = [](LogLevel, std::string_view message) {
      if (announces_compile(message) && !held.exchange(true)) wait_until([] { return forked.load(); });
    };
    static std::optional<Work> work(std::in_place, Engine({.log = hold}), name);
    std::array futures{work->prepare(0), work->prepare(1)};
    wait_until([] { return held.load(); });

    in_fork([&] { futures = {}, work.reset(); });
    in_fork([&] {
      for (const auto& future : futures) EXPECT_ERROR(future.get(), "forked before that compile had ended");
      EXPECT_ERROR(work->launch(1, 0), "fork");
      if (name == "cpu") EXPECT(work->runs(1, 5));
    });
    forked = true;
    futures[1].get();
    EXPECT(work->runs(1, 0) && work->runs(1, 1));
  });
}

TEST_CASE("children are forked while a thread opens a compiler and compiles") {
  run_silently(targets(), [](const std::string& target) {
    static const Engine engine;
    std::atomic<bool> done = false;
    const std::jthread compiling([&] {
      (void)engine.kernel(slow_source, "slow").plan(target, range(1), Buffer<double>());
      done = true;
    });
    for (std::chrono::milliseconds pause(1); !done; pause *= 2) {
      in_fork([&] { plan_fill(Engine({.disk_cache = false}), target, 0); });
      std::this_thread::sleep_for(pause);
    }
  });
}

TEST_CASE("children are forked while threads launch") {
  run_silently(devices(), [](const std::string& name) {
    static const Work work(name);
    static const Launch bound =
        work.fill.bind(work.device.stream(), range(1), work.device.zeros<double>(1), Work::table(0), fold(0));
    EXPECT(work.runs(1));
    {
      const auto repeat = [](const std::function<void()>& action) {
        return std::jthread([action](const std::stop_token& stop) {
          while (!stop.stop_requested()) action();
        });
      };
      const std::array threads{repeat([] { EXPECT(work.runs(1)); }), repeat([] {
                                 bound();
                                 work.fill(work.device.new_stream(), range(1), work.device.zeros<double>(1),
                                           Work::table(2), fold(0));
                                 work.device.synchronize();
                               })};
      for (int n = 0; n < 20; ++n) {
        in_fork([&] {
          expect_success_or_fork_error([] { EXPECT(work.runs(3)); });
          expect_success_or_fork_error(bound);
          if (name == "cpu") EXPECT(Work(name).runs(4));
        });
      }
    }
    EXPECT(work.runs(5));
  });
}

}  // namespace
}  // namespace kiln::test
