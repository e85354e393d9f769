#include "engine/support/process/compiler_thread.hpp"

#include <pthread.h>

#include <clocale>
#include <exception>

#include "engine/support/floating_point.hpp"
#include "engine/support/process/thread_state.hpp"

namespace kiln {
namespace {

struct CompilerTask {
  const std::function<void()>& task;
  std::exception_ptr failure{};

  static void* run(void* argument) noexcept {
    auto& self = *static_cast<CompilerTask*>(argument);
    const DefaultFloatingPoint floating_point;
    // glibc's C locale is a static object, so this can't fail and there is nothing to free.
    auto* const locale = ::uselocale(::newlocale(LC_ALL_MASK, "C", nullptr));
    try {
      self.task();
    } catch (...) {
      self.failure = std::current_exception();
    }
    ::uselocale(locale);
    return nullptr;
  }

  [[nodiscard]] bool start(pthread_t& thread) {
    const BlockedSignals blocked;
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, compiler_stack_bytes);
    const int error = ::pthread_create(&thread, &attributes, run, this);
    ::pthread_attr_destroy(&attributes);
    return error == 0;
  }
};

}  // namespace

void run_on_compiler_thread(const std::function<void()>& task) {
  const Uninterrupted uninterrupted;
  CompilerTask running{task};
  if (pthread_t thread{}; running.start(thread)) {
    ::pthread_join(thread, nullptr);
  } else {
    CompilerTask::run(&running);
  }
  if (running.failure) std::rethrow_exception(running.failure);
}

}  // namespace kiln
