#pragma once

#include <kiln/options.hpp>

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "cache/digest.hpp"
#include "engine/source/memory_files.hpp"
#include "engine/source/source_file.hpp"

namespace kiln::source {

/// One of `KernelOptions::link`, as it was when the kernel was made.
struct LinkedFile {
  std::filesystem::path path;  ///< Relative for a file in memory.
  LinkInput input;
  cache::Digest digest;  ///< Of the input and its headers. It depends on no folder.
};

/// Reads a file from `memory` if that is given and the path is relative, and otherwise from disk. A source's headers
/// are looked for in its own folder first. Throws Error if the file can't be read, or is nothing that can be linked.
[[nodiscard]] LinkedFile read_linked_file(const std::filesystem::path& path,
                                          std::vector<std::filesystem::path> include_dirs,
                                          std::span<const Define> defines,
                                          const std::shared_ptr<const MemoryFiles>& memory,
                                          std::string_view first_includes = {});

}  // namespace kiln::source
