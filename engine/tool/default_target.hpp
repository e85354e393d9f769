#pragma once

#include <string>

namespace kiln::tool {

/// The target of the device that a run here would use. Throws Error if none can be opened.
[[nodiscard]] std::string default_target();

}  // namespace kiln::tool
