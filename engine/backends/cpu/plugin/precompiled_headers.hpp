#pragma once

#include <clang/Frontend/PrecompiledPreamble.h>

#include <memory>
#include <string>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

/// The head of a job's source as Clang has parsed it. It lies in memory.
struct PrecompiledHeader {
  std::string key;
  clang::PrecompiledPreamble preamble;
  std::string log;  ///< What Clang said of it.
};

/// Returns the header of that key if it is one of the last few, and no system header has changed since. Otherwise null.
[[nodiscard]] std::shared_ptr<const PrecompiledHeader> find_precompiled(const Head& head,
                                                                        const clang::CompilerInvocation& invocation,
                                                                        const llvm::MemoryBuffer& source,
                                                                        llvm::vfs::FileSystem& files);
void keep_precompiled(std::shared_ptr<const PrecompiledHeader> header);

/// A head begins the source, and ends with a line.
[[nodiscard]] inline clang::PreambleBounds bounds_of(const Head& head) {
  return {static_cast<unsigned>(head.bytes), true};
}

}  // namespace kiln::cpu
