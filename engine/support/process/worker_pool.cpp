#include "engine/support/process/worker_pool.hpp"

#include <optional>
#include <system_error>
#include <utility>

#include "engine/support/process/thread_state.hpp"
#include "engine/support/process/worker_messages.hpp"
#include "engine/support/text.hpp"

namespace kiln {

/// One thread's use of a worker. The worker ends with it, unless it is kept.
class WorkerPool::Turn {
 public:
  explicit Turn(WorkerPool& pool) : pool_(pool) {
    // A signal handler ends the wait early.
    while (::sem_wait(&pool.turns_) != 0) continue;
    try {
      const ProcessLock lock(pool.mutex_);
      is_new_ = pool.idle_.empty();
      if (is_new_) pool.idle_.emplace_front(pool.program_);
      worker_ = pool.idle_.begin();
      pool.busy_.splice(pool.busy_.end(), pool.idle_, worker_);
    } catch (const std::exception& error) {
      ::sem_post(&pool.turns_);
      throw NoWorker(error.what());
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const ProcessLock lock(pool_.mutex_);
    kept_ ? pool_.idle_.splice(pool_.idle_.begin(), pool_.busy_, worker_) : (void)pool_.busy_.erase(worker_);
    ::sem_post(&pool_.turns_);
  }

  [[nodiscard]] int socket() const { return worker_->socket(); }
  [[nodiscard]] bool is_new() const { return is_new_; }
  void keep_worker() { kept_ = true; }

 private:
  WorkerPool& pool_;
  std::list<Worker>::iterator worker_;
  bool is_new_ = false;
  bool kept_ = false;
};

WorkerPool::WorkerPool(WorkerProgram program, unsigned most_workers)
    : program_(std::move(program)), most_workers_(most_workers) {
  ::sem_init(&turns_, 0, most_workers_);
}

WorkerPool::~WorkerPool() { ::sem_destroy(&turns_); }

std::string WorkerPool::ask(std::string_view request) {
  using Kind = WorkerMessage::Kind;
  const Uninterrupted uninterrupted;
  for (;;) {
    Turn turn(*this);
    const int socket = turn.socket();
    send_message(socket, Kind::request, request);
    std::optional<WorkerMessage> message = receive_message(socket);
    if (message && message->kind == Kind::accepted) {
      message = receive_message(socket);
    } else if (!turn.is_new()) {
      continue;  // It died while it was idle.
    } else if (!message) {
      throw NoWorker(concat(in_quotes(program_.file.string()), " ended as it started"));
    }
    if (!message) throw Error("the compiling process was killed");
    if (message->kind == Kind::death) throw Error("the compiling process " + message->text);
    turn.keep_worker();
    if (message->kind == Kind::error) throw Error(message->text);
    return std::move(message->text);
  }
}

void WorkerPool::forget_workers() {
  if (!mutex_.try_lock()) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  idle_.clear();
  busy_.clear();
  ::sem_init(&turns_, 0, most_workers_);
}

}  // namespace kiln
