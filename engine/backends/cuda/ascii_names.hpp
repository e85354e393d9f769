#pragma once

#include <string>
#include <string_view>

// NVRTC refuses UTF-8 in identifiers, and also \u escapes in the names of functions and variables. So kiln renames
// them.
namespace kiln::cuda {

/// Replaces each byte outside ASCII with an ASCII spelling. Literals and comments stay as they are.
[[nodiscard]] std::string with_ascii_names(std::string_view source);
/// Puts the original bytes back in a compiler's log.
[[nodiscard]] std::string with_original_names(std::string_view log);

}  // namespace kiln::cuda
