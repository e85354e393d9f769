#pragma once

#include <cstddef>
#include <functional>

namespace kiln {

/// Four times what Clang asks for, and small enough for glibc to keep for the next thread.
inline constexpr std::size_t compiler_stack_bytes = std::size_t{32} << 20U;

/// Runs `task` on a new thread that suits a compiler, waits for it, and throws what it threw. That thread has a large
/// stack, the default floating-point environment and the C locale, and handles none of the host's signals. If no thread
/// can be started, the calling one runs the task, on its own stack.
void run_on_compiler_thread(const std::function<void()>& task);

}  // namespace kiln
