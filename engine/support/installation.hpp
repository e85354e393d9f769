#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

// Finds the files that are installed with the library, wherever the installation has been moved to.
namespace kiln {

/// The folder of the library or the program that holds this code.
[[nodiscard]] const std::filesystem::path& own_folder();

/// Looks beside the library. A program that links the engine statically also looks in the library's folder.
[[nodiscard]] std::optional<std::filesystem::path> find_installed(std::string_view name);

}  // namespace kiln
