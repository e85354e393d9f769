#pragma once

#include <string>
#include <string_view>

// NVRTC refuses UTF-8 in names, and universal character names in those of functions and variables.
namespace kiln::cuda {

/// Respells each byte outside ASCII in the code. Literals and comments stay as they are.
[[nodiscard]] std::string with_ascii_names(std::string_view source);
/// Undoes that in a compiler's log.
[[nodiscard]] std::string with_original_names(std::string_view log);

}  // namespace kiln::cuda
