#include "engine/support/process/toolchain_call.hpp"

#include <kiln/error.hpp>

#include <pthread.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <thread>

#include "engine/support/process/compiler_thread.hpp"

namespace kiln {
namespace {

constinit std::atomic<int> threads_in_toolchain = 0;
constinit std::atomic<bool> toolchain_is_lost = false;
constinit std::atomic<std::uint64_t> toolchain_calls = 0;

[[maybe_unused]] const int watching_toolchains = ::pthread_atfork(nullptr, nullptr, [] {
  if (threads_in_toolchain != 0) toolchain_is_lost = true;
});

}  // namespace

bool ToolchainCall::is_lost_to_fork() noexcept { return toolchain_is_lost; }

ToolchainCall::ToolchainCall() {
  if (is_lost_to_fork()) {
    throw Error(
        "this process was forked while another thread was compiling, so it can't compile or load a kernel. Fork when "
        "no kernel is being built, or call exec");
  }
  ++threads_in_toolchain;
}

ToolchainCall::~ToolchainCall() {
  --threads_in_toolchain;
  // Nearly all of a compiler's statics are made in its first calls.
  if (std::has_single_bit(++toolchain_calls)) renew_exit_handler();
}

void ToolchainCall::compile(const std::function<void()>& task) {
  watch_exit_of_this_thread();
  // The compiler thread holds the call, so that exit waits for it even in a signal handler on the calling thread.
  run_on_compiler_thread([&task, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) mark_own_thread();
    const ToolchainCall call;
    if (!call.exit_delay_.holds()) {
      throw Error(
          "the process is exiting, and its compilers have shut down. Launch or prepare this variant before main "
          "returns");
    }
    task();
  });
}

}  // namespace kiln
