#include "engine/support/process/background.hpp"

#include <kiln/error.hpp>

#include <pthread.h>

#include <list>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/support/process/exit.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

/// The promises of the tasks that are running.
class OpenPromises {
 public:
  using Position = std::list<std::promise<void>>::iterator;

  [[nodiscard]] std::pair<Position, std::shared_future<void>> open() {
    const ProcessLock lock(mutex_);
    const auto position = promises_.emplace(promises_.end());
    return {position, position->get_future()};
  }

  void settle(Position position, std::exception_ptr failure) {
    const ProcessLock lock(mutex_);
    failure ? position->set_exception(std::move(failure)) : position->set_value();
    promises_.erase(position);
  }

  void fail_all_in_child() {
    if (!mutex_.try_lock()) return;
    const std::lock_guard lock(mutex_, std::adopt_lock);
    for (std::promise<void>& promise : promises_) {
      promise.set_exception(std::make_exception_ptr(
          Error("this process was forked before that compile had ended. Wait for its future, and then fork")));
    }
    promises_.clear();
  }

 private:
  Mutex mutex_;
  std::list<std::promise<void>> promises_;
};

constinit NoDestructor<OpenPromises> open_promises;

[[maybe_unused]] const int watching_promises = ::pthread_atfork(nullptr, nullptr, [] {
  if (OpenPromises* promises = open_promises.if_made()) promises->fail_all_in_child();
});

void run_task(std::function<void()> task, std::shared_future<void> after, OpenPromises::Position promise) {
  mark_own_thread();
  const ExitDelay delay(ExitDelay::Kind::brief);
  const std::uint32_t generation = fork_generation();
  std::exception_ptr failure;
  if (after.valid()) std::exchange(after, {}).wait();
  try {
    if (is_exiting()) throw Error("the process is exiting, so nothing more is prepared");
    task();
  } catch (...) {
    failure = std::current_exception();
  }
  task = nullptr;
  // The task itself may have forked, in a log callback.
  if (generation == fork_generation()) open_promises.get().settle(promise, std::move(failure));
}

}  // namespace

std::shared_future<void> run_in_background(std::function<void()> task, std::shared_future<void> after) {
  const ExitDelay delay(ExitDelay::Kind::brief);  // Installs the exit handler before the thread starts.
  auto [promise, future] = open_promises.get().open();
  try {
    std::thread(run_task, std::move(task), std::move(after), promise).detach();
  } catch (const std::system_error& error) {
    open_promises.get().settle(promise, nullptr);
    throw Error(concat("couldn't start a thread to compile on: ", error.code().message()));
  }
  return std::move(future);
}

}  // namespace kiln
