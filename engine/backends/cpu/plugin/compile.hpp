#pragma once

#include <string>
#include <vector>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

/// Describes the compiler and the system headers that this process compiles with.
struct Toolchain {
  std::string target;
  std::string identity;
  std::vector<std::string> include_dirs;  ///< The header folders of libc, libstdc++ and Clang, in search order.
};

/// This also initialises LLVM for the host's CPU. Call it once.
[[nodiscard]] Toolchain find_toolchain();

/// Compiles a job. The code in the resulting image is an ELF object file.
[[nodiscard]] backend::CompileResult compile_object(const Toolchain& toolchain, const backend::CompileJob& job,
                                                    const Head& head);

}  // namespace kiln::cpu
