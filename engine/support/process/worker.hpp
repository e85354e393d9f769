#pragma once

#include <sys/types.h>

#include <filesystem>

namespace kiln {

/// A program that calls `serve_if_worker`.
struct WorkerProgram {
  std::filesystem::path file;
  /// Whether it keeps this process's standard error, working directory and preloaded libraries. A worker of the library
  /// keeps none of them, since they are the host's.
  bool shares_surroundings = false;
};

/// A process that answers requests, until this object or this process ends. It is no child of this process, so `wait`
/// and SIGCHLD never report it. It has a process group of its own, and blocks every signal but those of a crash.
class Worker {
 public:
  /// Throws std::system_error if it can't be started.
  explicit Worker(const WorkerProgram& program);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Returns -1 if the host has closed the socket, as a daemon does. Its number may then be another file's.
  [[nodiscard]] int socket() const noexcept;

 private:
  int socket_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace kiln
