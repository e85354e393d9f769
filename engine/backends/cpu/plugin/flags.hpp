#pragma once

#include <string>
#include <vector>

#include "engine/backends/compiler.hpp"

namespace kiln::cpu {

struct Flags {
  std::vector<std::string> arguments;  ///< For Clang's driver.
  std::string errors;                  ///< A line for each of the user's options that is refused.
  /// Whether vector and scalar code may round differently.
  bool inexact = false;
};

/// Returns kiln's own flags and then the user's, which may be spelled for Clang or for NVRTC.
[[nodiscard]] Flags clang_flags(const backend::CompileJob& job);

}  // namespace kiln::cpu
