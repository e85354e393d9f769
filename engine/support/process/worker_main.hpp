#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

// A worker's own side. It is two processes. One answers requests. The other is its parent, the supervisor, which tells
// the host how that one died, and kills it when the host has gone.
namespace kiln {

/// Call this first in `main`. If a WorkerPool started the program, it answers requests and never returns.
void serve_if_worker(std::span<char* const> arguments, const std::function<std::string(std::string_view)>& answer);

/// Whether this process is a worker, and so may run a compiler itself.
[[nodiscard]] bool is_worker() noexcept;

/// Makes this worker end once it has answered the current request. The pool then starts another.
void retire_worker() noexcept;

/// A name for a temporary folder that the worker may make. It is removed when the worker ends, also if that is killed.
/// Empty if this process is no worker.
[[nodiscard]] std::filesystem::path worker_scratch_folder();

}  // namespace kiln
