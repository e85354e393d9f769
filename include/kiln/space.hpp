#pragma once

#include <cstdint>
#include <string_view>

namespace kiln {

/// The memory in which a part of a closure lies on the device.
enum class Space : std::uint8_t {
  param,     ///< Parameter space suits small parts, since the driver copies it at every launch.
  constant,  ///< Constant memory holds 64 KiB, and suits a table in which all threads read the same element.
  global,    ///< Global memory holds the rest, and suits a table that threads index differently.
};

/// Returns "param", "constant" or "global".
[[nodiscard]] constexpr std::string_view to_string(Space space) {
  return space == Space::param ? "param" : space == Space::constant ? "constant" : "global";
}

}  // namespace kiln
