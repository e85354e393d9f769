#pragma once

#include "engine/support/process/toolchain_call.hpp"

#include "engine/backends/cpu/plugin_api.hpp"

// Tells whether LLVM and oneTBB can still be used in a forked child, or during exit.
namespace kiln::cpu {

/// Returns false in a child that was forked while another thread was inside LLVM.
[[nodiscard]] inline bool llvm_is_usable() noexcept {
  return !ToolchainCall::is_lost_to_fork(ToolchainCall::Library::llvm);
}

/// Hold one of these during each call into LLVM.
struct InsideLlvm : ToolchainCall {
  explicit InsideLlvm(Work work = Work::compile) : ToolchainCall(Library::llvm, work) {}
};

/// Call this before each use of oneTBB. It returns false during exit, when oneTBB shuts down, and in the forked child
/// of a process that had used oneTBB, where the worker threads are gone.
[[nodiscard]] bool may_use_workers(const Plugin& plugin);

}  // namespace kiln::cpu
