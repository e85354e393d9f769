#pragma once

#include <filesystem>
#include <span>

#include "engine/source/source_file.hpp"

namespace kiln::cuda {

/// Before CUDA 12.6, CCCL's headers include one another by names such as "type_traits", for which NVRTC would take
/// kiln's standard headers, and they make int64_t a long long. For such a CCCL, this returns the headers in its
/// folder cuda/ with both mended, to be compiled from memory. They are read once. For a later CCCL it returns none.
[[nodiscard]] std::span<const source::SourceFile> mended_cccl_headers(const std::filesystem::path& cccl);

}  // namespace kiln::cuda
