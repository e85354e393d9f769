#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::cache {

/// An XXH3-128 hash.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] static Digest of(std::string_view bytes) noexcept;
  /// Returns 32 lower-case hexadecimal digits, the high half first.
  [[nodiscard]] std::string hex() const;
  /// The inverse of `hex`. Returns nothing for any other text.
  [[nodiscard]] static std::optional<Digest> from_hex(std::string_view text);

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

}  // namespace kiln::cache
