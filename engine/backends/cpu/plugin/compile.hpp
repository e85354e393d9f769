#pragma once

#include <string>
#include <vector>

#include "engine/backends/compiler.hpp"

namespace kiln::cpu {

struct Toolchain {
  std::string target;
  std::string identity;
  std::vector<std::string> include_dirs;  ///< Of the C and C++ libraries and of Clang, in the order of search.
};

/// Also readies LLVM for the host's CPU. Call it once.
[[nodiscard]] Toolchain find_toolchain();

/// The image's code is an ELF object.
[[nodiscard]] backend::CompileResult compile_object(const Toolchain& toolchain, const backend::CompileJob& job);

}  // namespace kiln::cpu
