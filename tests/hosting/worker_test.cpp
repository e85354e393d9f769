#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <thread>

#include "tests/hosting/work.hpp"
#include "tests/support/processes.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

[[nodiscard]] std::vector<std::string> with_nvrtc(const std::vector<std::string>& variations = {"sm_90"}) {
  return targets().empty() || !has_nvrtc() ? std::vector<std::string>() : variations;
}

/// Keeps NVRTC busy for minutes.
void compile_for_long() {
  (void)Engine({.disk_cache = false})
      .kernel(R"(
        constexpr long spin(long n) { for (long k = 0; k < 5000; ++k) n = n * 3 % 1001; return n; }
        template <long N, int Depth> constexpr long tree = tree<2 * N, Depth - 1> + tree<2 * N + 1, Depth - 1>;
        template <long N> constexpr long tree<N, 0> = spin(N);
        void f(kiln::index i, long* out) { out[i] = tree<1, 17>; })",
              "f")
      .plan("sm_90", range(1), Buffer<long>());
}

/// Waits until a worker is in a compile, which it does in the host's directory, and returns that process.
[[nodiscard]] pid_t compiling_process(pid_t host = ::getpid()) {
  pid_t found = 0;
  wait_until([&] {
    for (const pid_t process : worker_processes(host)) {
      std::error_code ignored;
      if (fs::read_symlink(folder_of(process) / "cwd", ignored) == fs::current_path()) found = process;
    }
    return found != 0;
  });
  return found;
}

TEST_CASE("a worker starts at the first miss, serves the later ones, and holds nothing of its host's") {
  run_silently(with_nvrtc(), [](const std::string& target) {
    static std::atomic<int> children_ended = 0;
    (void)std::signal(SIGCHLD, [](int) { ++children_ended; });
    const ScopedEnv preload("LD_PRELOAD", "libm.so.6");
    EXPECT(::dup2(STDOUT_FILENO, 100) == 100);
    // The thread that started the worker may end.
    std::thread([&] { plan_fill(Engine(), target, 0); }).join();
    const std::vector<pid_t> first = worker_processes();
    plan_fill(Engine(), target, 1);
    EXPECT(first.size() == 2 && worker_processes() == first && !has_nvrtc_loaded());

    for (const pid_t process : first) {
      EXPECT(fs::read_symlink(folder_of(process) / "cwd") == "/" && ::getpgid(process) != ::getpgrp());
      EXPECT(proc_text(folder_of(process) / "environ").find("LD_PRELOAD") == std::string::npos);
      for (const auto& descriptor : fs::directory_iterator(folder_of(process) / "fd")) {
        const std::string file = fs::read_symlink(descriptor);
        EXPECT(file == "/dev/null" || file.starts_with("anon_inode:") || descriptor.path().filename() == "3");
      }
    }
    EXPECT(::waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD && children_ended == 0);

    in_fork([&] {
      plan_fill(Engine(), target, 0);
      EXPECT(worker_processes().empty());
      plan_fill(Engine(), target, 2);
      EXPECT(worker_processes().size() == 2);
    });
    plan_fill(Engine(), target, 3);
    EXPECT(worker_processes() == first);
  });
}

TEST_CASE("a compiler that dies is an error that says how, and an idle one is replaced" *
          doctest::test_suite("threads")) {
  run_silently(with_nvrtc(), [](const std::string& target) {
    (void)std::signal(SIGCHLD, SIG_IGN);
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    fs::current_path(fs::temp_directory_path());
    const Engine engine;
    plan_fill(engine, target, 0);
    for (const int signal : {SIGSEGV, SIGKILL}) {
      auto failure = std::async(std::launch::async, [] { return error_of(compile_for_long); });
      const pid_t busy = compiling_process();
      plan_fill(engine, target, signal);  // Another worker does this meanwhile.
      ::kill(busy, signal);
      expect_part(failure.get(), "the compiling process died of signal " + std::to_string(signal), __LINE__);
    }
    for (const pid_t process : worker_processes()) ::kill(process, SIGKILL);
    plan_fill(engine, target, 1);
    EXPECT(engine.stats().compiles == 4 && !has_nvrtc_loaded());
  });
}

TEST_CASE("a worker ends with a host that is killed in a compile, though a child has the socket") {
  run_silently(with_nvrtc(), [](const std::string& target) {
    fs::current_path(fs::temp_directory_path());
    std::array<int, 2> test_lives{};
    EXPECT(::pipe(test_lives.data()) == 0);
    const pid_t host = ::fork();
    if (host == 0) {
      ::close(test_lives[1]);
      plan_fill(Engine(), target, 0);
      // Unlike fork, the system call runs none of kiln's handlers. Without pidfds, a worker relies on those.
      const bool has_pidfds = ::syscall(SYS_pidfd_open, ::getpid(), 0) >= 0;
      if ((has_pidfds ? ::syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : ::fork()) == 0) {
        char byte = 0;
        ::_exit(static_cast<int>(::read(test_lives[0], &byte, 1)));
      }
      std::ofstream("forked").close();
      compile_for_long();
      ::_exit(1);
    }
    wait_until([] { return fs::exists("forked"); });
    (void)compiling_process(host);
    ::kill(host, SIGKILL);
    wait_until([&] { return worker_processes(host).empty(); });
  });
}

TEST_CASE("a host may close its descriptors, and use their numbers again") {
  run_silently(with_nvrtc(), [](const std::string& target) {
    ::close(STDIN_FILENO);
    plan_fill(Engine({.disk_cache = false}), target, 0);
    EXPECT(::fcntl(STDIN_FILENO, F_GETFD) < 0);
    const int file = ::open("/dev/null", O_RDWR);
    for (int descriptor = 3; descriptor < 32; ++descriptor) ::dup2(file, descriptor);
    plan_fill(Engine({.disk_cache = false}), target, 1);
    for (int descriptor = 3; descriptor < 32; ++descriptor) EXPECT(::fcntl(descriptor, F_GETFD) >= 0);
    EXPECT(!has_nvrtc_loaded());
  });
}

TEST_CASE("a worker compiles a deep kernel under a small limit on stacks") {
  run_silently(with_nvrtc(), [](const std::string& target) {
    const rlimit small{256 << 10, 256 << 10};
    EXPECT(::setrlimit(RLIMIT_STACK, &small) == 0);
    const std::string deep = std::string(400, '(') + "1" + std::string(400, ')');
    (void)Engine()
        .kernel("void f(kiln::index i, int* out) { out[i] = " + deep + "; }", "f")
        .plan(target, range(1), Buffer<int>());
    EXPECT(!has_nvrtc_loaded());
  });
}

std::atomic<int> signals_caught = 0;

void catch_termination() {
  struct sigaction action{};
  action.sa_sigaction = [](int, siginfo_t*, void*) { ++signals_caught; };
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

[[nodiscard]] bool still_catches_termination() {
  const int before = signals_caught;
  return std::ranges::all_of(std::array{SIGINT, SIGTERM},
                             [](int signal) {
                               struct sigaction action{};
                               ::sigaction(signal, nullptr, &action);
                               return (action.sa_flags & SA_SIGINFO) != 0 && std::raise(signal) == 0;
                             }) &&
         signals_caught == before + 2;
}

TEST_CASE("signals to every process of a job reach the host's handler, and fail no compile") {
  run_silently(targets(), [](const std::string& target) {
    catch_termination();
    {
      const std::jthread scheduler([compiling = ::pthread_self()](const std::stop_token& stop) {
        for (int round = 0; !stop.stop_requested(); ++round) {
          const int signal = round % 2 == 0 ? SIGTERM : SIGINT;
          ::pthread_kill(compiling, signal);
          for (const pid_t process : worker_processes()) ::kill(process, signal);
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
      });
      for (int plus = 0; plus < 2 || signals_caught < 4; ++plus) plan_fill(Engine(), target, plus);
    }
    EXPECT(still_catches_termination());
  });
}

TEST_CASE("where no worker can be started, the host compiles and keeps its handlers") {
  run_silently(with_nvrtc(), [](const std::string& target) {
    catch_termination();
    // No program can be started with so long a variable.
    const ScopedEnv too_long("KILN_TEST_FILLER", std::string(std::size_t{4} << 20U, 'x'));
    plan_fill(Engine(), target, 0);
    EXPECT(has_nvrtc_loaded() && worker_processes().empty() && still_catches_termination());
  });
}

}  // namespace
}  // namespace kiln::test
