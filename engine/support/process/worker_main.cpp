#include "engine/support/process/worker_main.hpp"

#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "engine/support/process/compiler_thread.hpp"
#include "engine/support/process/worker_messages.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

constinit bool serves_requests = false;
constinit std::atomic<bool> retired = false;
constinit std::uint64_t scratch_number = 0;

void close_inherited_descriptors() {
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, worker_socket + 1, ~0U, 0) == 0) return;
#endif
  const long end = ::sysconf(_SC_OPEN_MAX);
  for (int descriptor = worker_socket + 1; descriptor < end; ++descriptor) ::close(descriptor);
}

[[noreturn]] void answer_requests(const std::function<std::string(std::string_view)>& answer) {
  serves_requests = true;
  // A compiler frees nearly all that it allocates. Keeping that memory saves the next compile its page faults.
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  const auto serve = [&] {
    while (const std::optional<WorkerMessage> request = receive_message(worker_socket)) {
      send_message(worker_socket, WorkerMessage::Kind::accepted);
      try {
        send_message(worker_socket, WorkerMessage::Kind::reply, answer(request->text));
      } catch (const std::exception& error) {
        send_message(worker_socket, WorkerMessage::Kind::error, error.what());
      }
      if (retired) return;
    }
  };
  // NVRTC lets the main thread's stack grow to the hard limit, which is usually more than any other thread can have.
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_max > compiler_stack_bytes ? serve() : run_on_compiler_thread(serve);
  ::_exit(EXIT_SUCCESS);
}

[[noreturn]] void supervise(pid_t child, pid_t host) {
  // The socket closes when the host exits or calls exec, unless a child of the host has a copy. The pidfd covers that
  // case, from Linux 5.3 on. poll skips a descriptor of -1.
  const auto host_exit = static_cast<int>(::syscall(SYS_pidfd_open, host, 0));
  bool host_lives = host_exit >= 0 || errno != ESRCH;
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  std::array<pollfd, 3> events{
      {{worker_socket, 0, 0}, {host_exit, POLLIN, 0}, {::signalfd(-1, &signals, SFD_NONBLOCK), POLLIN, 0}}};

  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (!host_lives || events[2].fd < 0) {
      ::kill(child, SIGKILL);
      ::waitpid(child, &status, 0);
      break;
    }
    ::poll(events.data(), events.size(), -1);
    host_lives = events[0].revents == 0 && events[1].revents == 0;
    signalfd_siginfo taken{};
    [[maybe_unused]] const ssize_t bytes = ::read(events[2].fd, &taken, sizeof taken);
  }
  std::error_code ignored;
  std::filesystem::remove_all(worker_scratch_folder(), ignored);
  if (host_lives) {
    send_message(worker_socket, WorkerMessage::Kind::death,
                 WIFSIGNALED(status)
                     ? concat("died of signal ", WTERMSIG(status), " (", ::strsignal(WTERMSIG(status)), ")")
                     : concat("exited with status ", WEXITSTATUS(status)));
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace

void serve_if_worker(std::span<char* const> arguments, const std::function<std::string(std::string_view)>& answer) {
  if (arguments.size() != 3 || arguments[1] != worker_flag) return;
  pid_t host = 0;
  std::from_chars(arguments[2], arguments[2] + std::strlen(arguments[2]), host);
  close_inherited_descriptors();

  if (::getrandom(&scratch_number, sizeof scratch_number, 0) < 0) scratch_number = 0;
  const pid_t supervisor = ::getpid();
  const pid_t child = ::fork();
  if (child > 0) supervise(child, host);
  if (child < 0 || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != supervisor) ::_exit(EXIT_FAILURE);
  // A sanitizer's handler would turn a crash into an exit status.
  for (const int crash : {SIGBUS, SIGFPE, SIGSEGV}) (void)std::signal(crash, SIG_DFL);
  answer_requests(answer);
}

bool is_worker() noexcept { return serves_requests; }

void retire_worker() noexcept { retired = true; }

std::filesystem::path worker_scratch_folder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  return scratch_number == 0 || !parent.is_absolute() ? "" : parent / concat("kiln-worker-", scratch_number);
}

}  // namespace kiln
