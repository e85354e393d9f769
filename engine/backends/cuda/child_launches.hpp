#pragma once

#include "engine/backends/compiler.hpp"

namespace kiln::cuda {

/// kiln compiles a `__global__` function as a device function, which `<<<...>>>` can't launch. This makes each such
/// launch in the job's source and headers start a generated kernel that calls the function. Lines keep their numbers.
void rewrite_child_launches(backend::CompileJob& job);

}  // namespace kiln::cuda
