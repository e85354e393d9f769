#pragma once

#include <filesystem>
#include <string>

namespace kiln {

/// A 64-bit ELF file's GNU build ID in hexadecimal, read without loading it. Empty if it has none.
[[nodiscard]] std::string elf_build_id(const std::filesystem::path& path);

}  // namespace kiln
