#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <string>
#include <vector>

#include "engine/backends/compiler.hpp"

namespace kiln::cpu {

/// The compile's working directory, where the job's files lie. It is deep so that "../name" is a place of its own.
inline constexpr const char* job_folder = "/kiln/j/o/b/f/i/l/e/s";
inline constexpr const char* main_file_name = "<kernel>";

/// The job's texts and what lies below the toolchain's folders. No other file exists in it.
[[nodiscard]] llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> job_files(const backend::CompileJob& job,
                                                                        const std::vector<std::string>& include_dirs);

}  // namespace kiln::cpu
