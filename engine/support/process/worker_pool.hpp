#pragma once

#include <kiln/error.hpp>

#include <semaphore.h>

#include <list>
#include <string>
#include <string_view>

#include "engine/support/process/mutex.hpp"
#include "engine/support/process/worker.hpp"

namespace kiln {

/// No worker could be started, so nothing has been tried. The message says why.
class NoWorker : public Error {
 public:
  using Error::Error;
};

/// Workers of one program, which are started when all the others are busy, and then kept. Any thread may use it.
class WorkerPool {
 public:
  WorkerPool(WorkerProgram program, unsigned most_workers);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Waits for a worker, and returns its reply. Throws NoWorker, or an Error that has the message of the worker's
  /// exception or says how it died.
  [[nodiscard]] std::string ask(std::string_view request);

  /// Call this in a forked child. It lets go of the parent's workers, so that the child starts its own.
  void forget_workers();

 private:
  class Turn;

  WorkerProgram program_;
  unsigned most_workers_;
  sem_t turns_{};
  Mutex mutex_;
  std::list<Worker> idle_;
  std::list<Worker> busy_;
};

}  // namespace kiln
