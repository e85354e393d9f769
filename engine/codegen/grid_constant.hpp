#pragma once

#include "engine/backends/compiler.hpp"

namespace kiln::codegen {

/// Makes each `__grid_constant__` parameter in the job's source and headers a reference. The generated entry point
/// calls the user's kernel as a function, which would otherwise get a copy on each thread's stack. No macro can do
/// this, since the "&" belongs between the type and the name.
void take_grid_constants_by_reference(backend::CompileJob& job);

}  // namespace kiln::codegen
