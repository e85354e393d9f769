#include "engine/tool/workers.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <list>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "engine/support/text.hpp"

namespace kiln::tool {
namespace {

using Work = std::function<std::string(std::size_t)>;

/// These two return false once the other process has gone.
bool send_all(int socket, const void* data, std::size_t size) {
  for (std::span rest(static_cast<const char*>(data), size); !rest.empty();) {
    const ssize_t count = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    rest = rest.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

[[nodiscard]] bool receive_all(int socket, void* data, std::size_t size) {
  for (std::span rest(static_cast<char*>(data), size); !rest.empty();) {
    const ssize_t count = ::recv(socket, rest.data(), rest.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    rest = rest.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

[[noreturn]] void serve(int socket, const Work& work) noexcept {
  for (std::size_t job = 0; receive_all(socket, &job, sizeof job);) {
    const std::string reply = work(job);
    const std::size_t size = reply.size();
    if (!send_all(socket, &size, sizeof size) || !send_all(socket, reply.data(), size)) break;
  }
  ::_exit(0);
}

/// A process that takes job after job, so that it loads a compiler once.
class Worker {
 public:
  explicit Worker(const Work& work) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail(errno);
    const pid_t parent = ::getpid();
    process_ = ::fork();
    const int error = errno;
    if (process_ == 0) {
      ::close(ends[0]);
      if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) ::_exit(1);
      serve(ends[1], work);
    }
    ::close(ends[1]);
    socket_ = ends[0];
    if (process_ < 0) {
      ::close(socket_);
      fail(error);
    }
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    stop();
    ::close(socket_);
    if (process_ > 0) ::waitpid(process_, nullptr, 0);
  }

  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] std::size_t job() const { return job_; }

  /// If the process is dead, `collect` says so.
  void start(std::size_t job) {
    job_ = job;
    send_all(socket_, &job, sizeof job);
  }

  /// Lets the process end. Closing the socket wouldn't do that, since later workers have inherited it.
  void stop() const { ::shutdown(socket_, SHUT_RDWR); }

  [[nodiscard]] JobEnd collect() {
    if (std::size_t size = 0; receive_all(socket_, &size, sizeof size)) {
      if (std::string reply(size, '\0'); receive_all(socket_, reply.data(), size)) return {false, std::move(reply)};
    }
    int status = 0;
    ::waitpid(std::exchange(process_, 0), &status, 0);
    if (!WIFSIGNALED(status)) return {true, concat("exited with status ", WEXITSTATUS(status))};
    return {true, concat("died of signal ", WTERMSIG(status), " (", ::strsignal(WTERMSIG(status)), ")")};
  }

 private:
  [[noreturn]] static void fail(int error) {
    throw std::system_error(error, std::generic_category(), "can't start a worker; try fewer --jobs");
  }

  pid_t process_ = 0;
  int socket_ = -1;
  std::size_t job_ = 0;
};

}  // namespace

void run_in_processes(std::size_t jobs, unsigned processes, const Work& work,
                      const std::function<void(std::size_t, const JobEnd&)>& finished) {
  std::list<Worker> busy;
  std::list<Worker> retired;
  for (std::size_t next = 0; next < jobs || !busy.empty();) {
    while (next < jobs && busy.size() < processes) busy.emplace_back(work).start(next++);

    std::vector<pollfd> polled;
    for (const Worker& worker : busy) polled.push_back({worker.socket(), POLLIN, 0});
    if (::poll(polled.data(), polled.size(), -1) < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "can't wait for the workers");

    auto following = busy.begin();
    for (const pollfd& event : polled) {
      const auto worker = following++;
      if (event.revents == 0) continue;
      const std::size_t job = worker->job();
      const JobEnd end = worker->collect();
      if (end.crashed) {
        busy.erase(worker);
      } else if (next < jobs) {
        worker->start(next++);
      } else {
        worker->stop();
        retired.splice(retired.end(), busy, worker);
      }
      finished(job, end);
    }
  }
}

}  // namespace kiln::tool
