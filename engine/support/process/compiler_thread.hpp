#pragma once

#include <functional>

namespace kiln {

/// Runs `task` on a new thread that suits a compiler, waits for it, and throws what it threw. That thread has a large
/// stack, the default floating-point environment and the C locale, and handles none of the host's signals. If no thread
/// can be started, the calling one runs the task, on its own stack.
void run_on_compiler_thread(const std::function<void()>& task);

}  // namespace kiln
