#pragma once

#include <functional>
#include <vector>

#include "engine/backends/compiler.hpp"
#include "engine/backends/cuda/nvrtc_library.hpp"
#include "engine/backends/cuda/nvrtc_search.hpp"

namespace kiln::cuda {

struct BuiltModule {
  NvrtcLibrary::Output output;  ///< Its PTX is that of the kernel's own source, as it was assembled.
  std::vector<backend::Variable> variables{};
  bool has_writable_globals = false;
  bool has_grid_barrier = false;
};

/// Runs NVRTC on the source and headers of a job.
using Translate = std::function<NvrtcLibrary::Output(const backend::CompileJob&)>;

/// Compiles the job and the sources that it links, gives their variables to the program, and links them with its other
/// inputs. A job with no variables and nothing to link takes one call of `translate` and no more. `as_ptx` says that
/// the GPU is newer than NVRTC, so that only PTX is of use.
[[nodiscard]] BuiltModule build_module(const NvrtcFile& nvrtc, const backend::CompileJob& job, bool as_ptx,
                                       const Translate& translate);

}  // namespace kiln::cuda
