#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>
#include <string_view>

namespace kiln {

/// Returns an environment variable's value, or "" if it isn't set.
[[nodiscard]] inline std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Whether an environment variable is set to anything but "", 0, false, no or off, in any letter case.
[[nodiscard]] inline bool environment_flag(const char* name) {
  std::string value = environment_text(name);
  for (char& c : value) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  constexpr std::array<std::string_view, 5> off{"", "0", "false", "no", "off"};
  return std::ranges::find(off, value) == off.end();
}

}  // namespace kiln
