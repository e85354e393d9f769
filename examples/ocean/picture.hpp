#pragma once

#include <filesystem>

#include "examples/ocean/snapshot.hpp"

namespace ocean {

/// Writes a PNG of the channel from above. Each cell's colour shows where its water started.
void write_picture(const Snapshot& values, const std::filesystem::path& file);

}  // namespace ocean
