#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backends/variable.hpp"

namespace kiln::cuda {

struct MovedVariables {
  std::vector<backend::Variable> variables;
  bool rewritten = false;              ///< Whether any PTX has changed.
  std::string log;                     ///< A warning for each variable that has to stay in the module.
  std::vector<std::string> undefined;  ///< The symbols of variables that the PTX uses and doesn't define.
};

/// Rewrites PTX files that will make up one module, so that they use the program's storage for their variables. Each
/// use of a global variable then loads its address from the array `addresses_symbol`, which has an element for each
/// variable that is returned. A `__constant__` variable stays in constant memory, and only its generic address is
/// replaced. `with_machine_code` says that code which can't be rewritten is linked too.
[[nodiscard]] MovedVariables move_variables_to_program(std::span<std::string> files, bool with_machine_code,
                                                       std::span<const std::string> host_types);

}  // namespace kiln::cuda
