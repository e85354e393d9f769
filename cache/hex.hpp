#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::cache {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// Writes each byte as two lower-case digits.
[[nodiscard]] inline std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const auto value = static_cast<unsigned char>(byte);
    text += {hex_digits[value >> 4U], hex_digits[value & 15U]};
  }
  return text;
}

/// The inverse of `to_hex`. Returns nothing for text that `to_hex` couldn't have written.
[[nodiscard]] inline std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0 || text.find_first_not_of(hex_digits) != std::string_view::npos) return std::nullopt;
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2)
    bytes += static_cast<char>(hex_digits.find(text[i]) << 4U | hex_digits.find(text[i + 1]));
  return bytes;
}

}  // namespace kiln::cache
