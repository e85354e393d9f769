#pragma once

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

}  // namespace kiln
