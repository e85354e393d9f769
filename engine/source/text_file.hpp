#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::source {

/// Source as editors save it, made into what every compiler takes: UTF-8 with no mark, lines that end in "\n" and
/// plain spaces between tokens. Every line keeps its number. Throws Error, with `name` in it, if it isn't text.
[[nodiscard]] std::string normalize(std::string_view bytes, std::string_view name);

/// A file's text, normalised. Throws Error if it can't be read.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

}  // namespace kiln::source
