#pragma once

// A child of fork() has only the thread that forked: a lock that another one held stays locked, and oneTBB's workers
// are gone.
namespace kiln::cpu {

/// False in the child of a fork that caught another thread inside LLVM.
[[nodiscard]] bool llvm_is_usable() noexcept;

/// Marks a call into LLVM. Throws where that could hang.
class InsideLlvm {
 public:
  InsideLlvm();
  InsideLlvm(const InsideLlvm&) = delete;
  InsideLlvm& operator=(const InsideLlvm&) = delete;
  ~InsideLlvm();
};

/// Call before each use of oneTBB. False in the child of a process that had used it.
[[nodiscard]] bool may_use_workers() noexcept;

}  // namespace kiln::cpu
