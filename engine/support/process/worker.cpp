#include "engine/support/process/worker.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "engine/support/process/thread_state.hpp"
#include "engine/support/process/worker_messages.hpp"

/// glibc's other name for clone. ThreadSanitizer takes a call of `clone` for a fork, even if memory is shared.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);  // NOLINT

namespace kiln {
namespace {

constexpr std::size_t spawn_stack_bytes = 65'536;

/// The arguments of posix_spawn for one worker.
class Spawn {
 public:
  Spawn(const WorkerProgram& program, int socket) : file_(program.file) {
    ::posix_spawn_file_actions_init(&files_);
    ::posix_spawn_file_actions_adddup2(&files_, socket, worker_socket);
    for (int standard = 0; standard <= (program.shares_surroundings ? STDOUT_FILENO : STDERR_FILENO); ++standard)
      ::posix_spawn_file_actions_addopen(&files_, standard, "/dev/null", O_RDWR, 0);
    if (!program.shares_surroundings) ::posix_spawn_file_actions_addchdir_np(&files_, "/");

    sigset_t every_signal;
    ::sigfillset(&every_signal);
    ::posix_spawnattr_init(&attributes_);
    ::posix_spawnattr_setsigdefault(&attributes_, &every_signal);
    ::posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
      const std::string_view text = *variable;
      if (program.shares_surroundings || !(text.starts_with("LD_PRELOAD=") || text.starts_with("LD_AUDIT=")))
        environment_.push_back(*variable);
    }
    environment_.push_back(nullptr);
  }
  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;
  ~Spawn() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&files_);
  }

  /// Starts the worker from a child that ends at once, so that init adopts it. That child shares this process's memory,
  /// as vfork's does. It has no exit signal, which hides it from `wait`. Returns 0, or an error's number.
  [[nodiscard]] int run() {
    std::vector<std::byte> stack(spawn_stack_bytes);
    const BlockedSignals blocked;
    const pid_t child = ::__clone(in_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
    int status = 0;
    if (child < 0 || ::waitpid(child, &status, static_cast<int>(__WALL)) < 0) return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  }

 private:
  static int in_child(void* argument) {
    auto& self = *static_cast<Spawn*>(argument);
    return ::posix_spawn(&self.process_, self.file_.c_str(), &self.files_, &self.attributes_, self.arguments_.data(),
                         self.environment_.data());
  }

  std::string file_;
  std::string flag_{worker_flag};
  std::string host_ = std::to_string(::getpid());
  std::array<char*, 4> arguments_{file_.data(), flag_.data(), host_.data(), nullptr};
  std::vector<char*> environment_;
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
  pid_t process_ = 0;
};

}  // namespace

Worker::Worker(const WorkerProgram& program) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  // If the host has closed a standard descriptor, what it prints must not go to the worker.
  socket_ = ::fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  struct stat status{};
  const int error = socket_ < 0 || ::fstat(socket_, &status) != 0 ? errno : Spawn(program, ends[1]).run();
  for (const int end : ends) ::close(end);
  if (error != 0) {
    if (socket_ >= 0) ::close(socket_);
    throw std::system_error(error, std::generic_category());
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

Worker::~Worker() {
  if (socket() >= 0) ::close(socket_);
}

int Worker::socket() const noexcept {
  struct stat status{};
  return ::fstat(socket_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_ ? socket_ : -1;
}

}  // namespace kiln
