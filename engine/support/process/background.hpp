#pragma once

#include <functional>
#include <future>

namespace kiln {

/// Runs `task` on a new thread, which first waits for `after` if that is valid. Unlike the future of std::async, the
/// result never joins the thread. If the process forks before the task ends, the child's future holds an Error.
[[nodiscard]] std::shared_future<void> run_in_background(std::function<void()> task, std::shared_future<void> after);

}  // namespace kiln
