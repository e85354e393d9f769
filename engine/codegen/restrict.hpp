#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/codegen/compile_request.hpp"
#include "engine/layout/layout.hpp"

// NVRTC honours `__restrict__` only on the parameters of the function that CUDA launches. So where the user's entry has
// such parameters, the generated entry point takes the pointers among the arguments as parameters of its own.
namespace kiln::codegen {

/// The positions of the arguments that an entry point can take in that way. This rule is part of the launch ABI.
[[nodiscard]] std::vector<std::size_t> pointer_arguments(const VariantSpec& spec, const layout::Layout& layout);

/// The type of the entry point's parameter for each of these arguments. It is empty if none is `__restrict__`.
[[nodiscard]] std::vector<std::string> restricted_pointer_types(const CompileRequest& request,
                                                                std::span<const std::size_t> arguments);

}  // namespace kiln::codegen
