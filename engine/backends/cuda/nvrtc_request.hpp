#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// All calls of NVRTC and nvJitLink, behind a function from bytes to bytes, so that they can be made in a worker or in
// the host. The elements are those of engine/support/bytes.hpp:
//
//   request      = protocol, working directory, NVRTC's path, the remedy for a bad NVRTC, task, the task's input
//   describe     : nothing → major, minor, count, each architecture
//   compile      : source, count, each header's name and text, count, each option, the key of the source's
//                  precompiled header or "" → compiled, log, PTX, cubin, LTO-IR
//   link         : count, each option, count, each input's kind, name and bytes → the same reply
namespace kiln::cuda {

/// Increase this with any change to the requests or the replies.
inline constexpr std::uint32_t nvrtc_protocol = 2;

enum class NvrtcTask : std::uint8_t { describe, compile, link };

/// Loads that NVRTC into this process for good, and does the task. Throws Error if it isn't a version that kiln can
/// use, or fails for another reason than the source or the options.
[[nodiscard]] std::string answer_nvrtc_request(std::string_view request);

/// Returns the directory that the request's relative paths start from. Throws Error for another protocol.
[[nodiscard]] std::string working_directory_of(std::string_view request);

}  // namespace kiln::cuda
