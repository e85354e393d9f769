#pragma once

#include <filesystem>
#include <string>

namespace kiln {

/// Returns the GNU build ID of a 64-bit ELF file in hexadecimal, or "" if it has none. The file isn't loaded.
[[nodiscard]] std::string elf_build_id(const std::filesystem::path& path);

}  // namespace kiln
