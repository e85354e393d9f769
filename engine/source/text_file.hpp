#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::source {

/// Turns source, however an editor saved it, into what every compiler accepts: UTF-8 with no byte order mark, lines
/// that end in "\n", and plain spaces between tokens. Every line keeps its number. The result is hashed into cache
/// keys, so it must not change between releases. Throws Error, with `name` in the message, if the bytes aren't text.
[[nodiscard]] std::string normalize(std::string_view bytes, std::string_view name);

/// Reads a file and normalises its text. Throws Error if it can't be read.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

}  // namespace kiln::source
