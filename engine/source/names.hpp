#pragma once

#include <string_view>

namespace kiln::source {

/// A name, perhaps qualified, and perhaps with template arguments made of names and numbers.
[[nodiscard]] bool is_qualified_name(std::string_view text);

}  // namespace kiln::source
