#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <string>
#include <vector>

#include "engine/backends/compiler.hpp"

namespace kiln::cpu {

/// The compile's working directory, where the job's files lie. It is deep so that paths with ".." stay distinct.
inline constexpr const char* job_folder = "/kiln/j/o/b/f/i/l/e/s";
inline constexpr const char* main_file_name = "<kernel>";

/// Returns a file system that holds the job's source and headers, the files under `include_dirs`, and nothing else.
[[nodiscard]] llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> job_files(const backend::CompileJob& job,
                                                                        const std::vector<std::string>& include_dirs);

}  // namespace kiln::cpu
