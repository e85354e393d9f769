#pragma once

#include <cstdint>
#include <string_view>

namespace kiln {

/// Where a part of a closure lives on the device.
enum class Space : std::uint8_t { param, constant, global };

[[nodiscard]] constexpr std::string_view to_string(Space space) {
  return space == Space::param ? "param" : space == Space::constant ? "constant" : "global";
}

}  // namespace kiln
