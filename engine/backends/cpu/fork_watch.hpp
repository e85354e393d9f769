#pragma once

#include "engine/support/process/toolchain_call.hpp"

#include "engine/backends/cpu/plugin_api.hpp"

// What is left of LLVM and oneTBB in a forked child, and during exit.
namespace kiln::cpu {

/// False in the child of a fork that caught another thread inside LLVM.
[[nodiscard]] inline bool llvm_is_usable() noexcept {
  return !ToolchainCall::is_lost_to_fork(ToolchainCall::Library::llvm);
}

struct InsideLlvm : ToolchainCall {
  explicit InsideLlvm(Work work = Work::compile) : ToolchainCall(Library::llvm, work) {}
};

/// Call before each use of oneTBB. False in the forked child of a process that had used it, where its workers are gone,
/// and during exit, when it shuts down.
[[nodiscard]] bool may_use_workers(const Plugin& plugin);

}  // namespace kiln::cpu
