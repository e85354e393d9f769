#pragma once

#include <vector>

#include "engine/backends/variable.hpp"

namespace llvm {
class Module;
}

namespace kiln::cpu {

/// Makes the user's variables weak symbols, which the loader can replace with those of a module that it loaded earlier,
/// and returns them. The optimiser then assumes nothing of their values. Each dynamic initialiser gets a flag, itself
/// such a variable, so that it runs once in a program.
[[nodiscard]] std::vector<backend::Variable> make_variables_replaceable(llvm::Module& module,
                                                                        backend::VariableKeys next_keys);

}  // namespace kiln::cpu
