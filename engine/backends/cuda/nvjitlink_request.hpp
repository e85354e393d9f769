#pragma once

#include <filesystem>
#include <string>

#include "engine/support/bytes.hpp"

namespace kiln::cuda {

/// Does the `link` task of nvrtc_request.hpp, with the nvJitLink that belongs to that NVRTC and its major version.
/// Throws Error if it isn't installed.
[[nodiscard]] std::string answer_link_request(const std::filesystem::path& nvrtc, int major, ByteReader& input);

}  // namespace kiln::cuda
