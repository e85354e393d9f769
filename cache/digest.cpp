#include "cache/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cache/hex.hpp"

namespace kiln::cache {
Digest Digest::of(std::string_view bytes) noexcept {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::hex() const {
  std::string bytes;
  for (const std::uint64_t half : {high, low}) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(half >> shift);
  }
  return to_hex(bytes);
}

std::optional<Digest> Digest::from_hex(std::string_view text) {
  const std::optional<std::string> bytes = cache::from_hex(text);
  if (!bytes || bytes->size() != sizeof(Digest)) return std::nullopt;
  Digest digest;
  for (std::size_t i = 0; i < bytes->size(); ++i) {
    std::uint64_t& half = i < sizeof half ? digest.high : digest.low;
    half = half << 8U | static_cast<unsigned char>((*bytes)[i]);
  }
  return digest;
}

}  // namespace kiln::cache
