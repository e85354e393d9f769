#pragma once

#include "engine/backends/cpu/plugin_api.hpp"

// Tells whether oneTBB can still be used in a forked child, or during exit.
namespace kiln::cpu {

/// Call this before each use of oneTBB. It returns false during exit, when oneTBB shuts down, and in the forked child
/// of a process that had used oneTBB, where the worker threads are gone.
[[nodiscard]] bool may_use_workers(const Plugin& plugin);

}  // namespace kiln::cpu
