#pragma once

#include <functional>
#include <future>

namespace kiln {

/// Runs `task` on a thread of its own, once `after` is ready if it is valid. Unlike std::async's, the future
/// never joins that thread, and in a forked child it holds an Error where it would never have become ready.
[[nodiscard]] std::shared_future<void> run_in_background(std::function<void()> task, std::shared_future<void> after);

}  // namespace kiln
