#include <unistd.h>

#include <thread>

#include "tests/hosting/work.hpp"

namespace kiln::test {
namespace {

/// Runs an action in its destructor. As a static that is made first, it is destroyed after those of kiln's libraries.
struct AtExit {
  ~AtExit() {
    if (action) expect_part(error_of(action), "(nothing was thrown)", __LINE__);
  }
  std::function<void()> action;
};

/// Never returns if the variation says so; otherwise the scenario goes on to its own exit.
void exit_from_a_thread_if_asked(const std::string& variation) {
  if (variation.ends_with("from a thread")) std::thread([] { std::exit(0); }).join();
}

TEST_CASE("a static's destructor launches what is built, and can compile only for a GPU") {
  const std::vector<std::string> variations = devices({"", " from a thread"});
  const std::string printed = output_of(variations, [](const std::string& variation) {
    const std::string name = first_word(variation);
    static std::optional<Work> work;
    static AtExit at_exit;
    work.emplace(name);
    EXPECT(work->runs(1));
    Work(name).prepare(1).get();

    at_exit.action = [name] {
      const std::string failure = error_of([&] { EXPECT(work->runs(2) && work->runs(3, 1) && Work(name).runs(4)); });
      // The CUDA driver may or may not have shut down by now.
      EXPECT(failure == "(nothing was thrown)" || (name == "cuda" && failure.find("exiting") != std::string::npos));
      if (name == "cpu") EXPECT_ERROR(work->launch(5, 2), "process is exiting");
      EXPECT_ERROR(work->prepare(3).get(), "process is exiting");
      std::printf(".");
    };
    exit_from_a_thread_if_asked(variation);
  });
  CHECK(printed == std::string(variations.size(), '.'));
}

TEST_CASE("a static's destructor plans from the cache, and a worker still compiles") {
  const std::vector<std::string> variations = targets();
  const std::string printed = output_of(variations, [](const std::string& target) {
    static AtExit at_exit;
    plan_fill(Engine(), target, 0);
    at_exit.action = [target] {
      plan_fill(Engine(), target, 0);
      if (target == "cpu") EXPECT_ERROR(plan_fill(Engine(), target, 1), "process is exiting");
      if (target != "cpu") plan_fill(Engine(), target, 1);
      std::printf(".");
    };
  });
  CHECK(printed == std::string(variations.size(), '.'));
}

TEST_CASE("exit with launches in flight, and handles in statics and on the stack") {
  run_silently(devices({"", " from a thread"}), [](const std::string& variation) {
    static std::optional<Work> work;
    work.emplace(first_word(variation));
    const Work on_stack(first_word(variation));
    const Kernel spin = work->engine.kernel(R"(void spin(kiln::index i, auto out, const auto& table) {
      for (int k = 0; k < 5'000'000; ++k) out[i] = out[i] * 0.5 + table.back();
    })",
                                            "spin");
    for (int n = 0; n < 3; ++n) {
      spin(work->device.stream(), range(2), work->out, Work::table(n));
      spin(on_stack.device.new_stream(), range(2), on_stack.device.zeros<double>(2), Work::table(n));
    }
    exit_from_a_thread_if_asked(variation);
    std::exit(0);
  });
}

TEST_CASE("exit while kernels are being prepared" * doctest::test_suite("threads")) {
  run_silently(devices({" at once", " in the compile", " from a thread"}), [](const std::string& variation) {
    static std::optional<Work> work;
    work.emplace(counting_engine(), first_word(variation));
    const auto prepare = [&] {
      work->engine.kernel(slow_source, "slow").prepare(work->device, range(1), work->out);
      for (int plus = 0; plus < 200; ++plus) (void)work->prepare(plus);
      if (variation.ends_with("at once")) return;
      wait_until([] { return compiles_begun >= 2; });
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    };
    if (!variation.ends_with("from a thread")) return prepare();
    std::thread([&] { prepare(), std::exit(0); }).join();
  });
}

TEST_CASE("exit while the host's threads compile" * doctest::test_suite("threads")) {
  run_silently(targets({" first", " later"}), [](const std::string& variation) {
    // A host's slow destructor, which leaves those threads time to try another compile.
    static AtExit at_exit;
    static std::atomic<int> refused = 0;
    at_exit.action = [is_cpu = first_word(variation) == "cpu"] {
      wait_until([&, begun = compiles_begun.load()] { return is_cpu ? refused == 2 : compiles_begun >= begun + 3; });
    };
    for (const int first : {0, 1000}) {
      std::thread([first, target = first_word(variation)] {
        const auto compile_for_ever = [&] {
          for (int plus = first;; ++plus) plan_fill(counting_engine(), target, plus);
        };
        expect_part(error_of(compile_for_ever), "process is exiting", __LINE__);
        ++refused;
      }).detach();
    }
    wait_until([&] { return compiles_begun >= (variation.ends_with("first") ? 2 : 5); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
}

TEST_CASE("exit while the host's threads launch" * doctest::test_suite("threads")) {
  run_silently(devices(), [](const std::string& name) {
    static std::atomic<int> launches = 0;
    static AtExit at_exit;
    at_exit.action = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
    std::thread([name] {
      const Work work(name);
      const auto launch_for_ever = [&] {
        for (;; ++launches) EXPECT(work.runs(launches % 2));
      };
      expect_part(error_of(launch_for_ever), "CUDA", __LINE__);
    }).detach();
    wait_until([] { return launches > 3; });
  });
}

TEST_CASE("a log callback calls exit") {
  run_silently(devices({" in a launch", " in a preparation"}), [](const std::string& variation) {
    static const Work work(Engine({.log = [](LogLevel, std::string_view) { std::exit(0); }}), first_word(variation));
    variation.ends_with("launch") ? work.launch(1) : work.prepare(0).wait();
    EXPECT(false);
  });
}

}  // namespace
}  // namespace kiln::test
