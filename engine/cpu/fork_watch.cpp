#include "engine/cpu/fork_watch.hpp"

#include <kiln/error.hpp>

#include <pthread.h>

#include <atomic>

namespace kiln::cpu {
namespace {

enum class Workers : unsigned char { unused, started, lost };

std::atomic<int> threads_in_llvm{0};
std::atomic<bool> llvm_lost{false};
std::atomic<Workers> workers{Workers::unused};

void after_fork_in_child() {
  if (threads_in_llvm != 0) llvm_lost = true;
  if (workers == Workers::started) workers = Workers::lost;
}

[[maybe_unused]] const int watching = ::pthread_atfork(nullptr, nullptr, after_fork_in_child);

}  // namespace

bool llvm_is_usable() noexcept { return !llvm_lost; }

InsideLlvm::InsideLlvm() {
  if (!llvm_is_usable()) {
    throw Error(
        "this process was forked while another thread compiled or loaded a CPU kernel, so it can do neither: "
        "fork when no kernel is being built, or call exec");
  }
  ++threads_in_llvm;
}

InsideLlvm::~InsideLlvm() { --threads_in_llvm; }

bool may_use_workers() noexcept {
  if (workers == Workers::unused) workers = Workers::started;
  return workers != Workers::lost;
}

}  // namespace kiln::cpu
