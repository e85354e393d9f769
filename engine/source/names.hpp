#pragma once

#include <string_view>

namespace kiln::source {

/// Whether the text is a C++ name such as `step`, `ocean::step` or `step<float, 3>`. Template arguments may be made of
/// names and numbers only.
[[nodiscard]] bool is_qualified_name(std::string_view text);

}  // namespace kiln::source
