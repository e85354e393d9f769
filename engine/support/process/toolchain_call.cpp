#include "engine/support/process/toolchain_call.hpp"

#include <kiln/error.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <bit>

#include "engine/support/text.hpp"

namespace kiln {
namespace {

struct LibraryUse {
  std::atomic<int> threads_inside = 0;
  std::atomic<bool> lost = false;
  std::atomic<std::uint64_t> calls = 0;
};

constinit std::array<LibraryUse, 2> library_uses;

[[nodiscard]] LibraryUse& use_of(ToolchainCall::Library library) {
  return library_uses[static_cast<std::size_t>(library)];
}

[[maybe_unused]] const int watching_toolchains = ::pthread_atfork(nullptr, nullptr, [] {
  for (LibraryUse& use : library_uses) {
    if (use.threads_inside != 0) use.lost = true;
  }
});

}  // namespace

bool ToolchainCall::is_lost_to_fork(Library library) noexcept { return use_of(library).lost; }

ToolchainCall::ToolchainCall(Library library, Work work) : library_(library) {
  if (is_lost_to_fork(library)) {
    throw Error(concat("this process was forked while another thread was compiling, so it can't ",
                       library == Library::llvm ? "compile or load a kernel for the CPU" : "compile for a GPU",
                       ". Fork when no kernel is being built, or call exec"));
  }
  if (work == Work::compile && !exit_delay_.holds()) {
    throw Error(
        "the process is exiting, and its compilers have shut down. Launch or prepare this variant before main returns");
  }
  ++use_of(library).threads_inside;
}

ToolchainCall::~ToolchainCall() {
  LibraryUse& use = use_of(library_);
  --use.threads_inside;
  // Nearly all of a compiler's statics are made in its first calls.
  if (std::has_single_bit(++use.calls)) renew_exit_handler();
}

}  // namespace kiln
