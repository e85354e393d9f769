#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/cuda/toolkit_headers.hpp"

namespace kiln::cuda {

/// A copy of NVRTC on this machine.
struct NvrtcFile {
  std::filesystem::path path;
  /// Its ELF build ID, or else its size and time. A digest of `headers` follows, unless they came with it.
  std::string build;
  ToolkitHeaders headers;
};

/// The file that KILN_NVRTC names if that is set, or else the first complete one in the usual places; null if there
/// is none. Loads nothing, and searches only once in a process.
[[nodiscard]] std::shared_ptr<const NvrtcFile> find_nvrtc();

/// What the user should do if NVRTC is missing or can't be used.
[[nodiscard]] std::string nvrtc_remedy();

}  // namespace kiln::cuda
