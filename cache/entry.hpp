#pragma once

// Encodes and checks the bytes of one cache entry: a header, the payload (the stored blob) and a checksum.
// docs/cache-format.md gives the format, under "An entry".

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cache/digest.hpp"

namespace kiln::cache {

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::size_t entry_header_bytes = 56;
inline constexpr std::size_t entry_overhead_bytes = entry_header_bytes + 16;
inline constexpr std::size_t max_payload_bytes = std::size_t{1} << 30;

/// The name under which a blob is stored.
struct Key {
  /// Related cache entries have the same group, and can be listed without looking at any others.
  Digest group;
  Digest id;

  friend auto operator<=>(const Key&, const Key&) = default;
};

/// The state of a cache entry. It is `sound` if it passed every check that was made.
enum class Condition : std::uint8_t {
  sound,
  absent,
  newer_format,
  unreadable,  ///< The system refused to read it, so it may still be sound.
  not_a_file,
  bad_prefix,
  wrong_key,
  wrong_length,
  bad_checksum,
};

/// Returns the rest of a sentence that starts "the cache entry".
[[nodiscard]] std::string_view describe(Condition condition) noexcept;
/// Whether this is a regular file that no version of the format can use.
[[nodiscard]] bool is_damaged(Condition condition) noexcept;

[[nodiscard]] std::string encode_entry(const Key& key, std::string_view payload);
/// Checks a file by its first `entry_header_bytes` and its size, so that no memory is allocated for a damaged one.
[[nodiscard]] Condition check_header(std::string_view start, std::uint64_t file_bytes, const Key& key) noexcept;

/// Reads the key from the header of a file that may have been renamed. Returns nothing if it isn't a cache entry.
[[nodiscard]] std::optional<Key> stated_key(std::string_view start) noexcept;

struct Decoded {
  Condition condition = Condition::absent;
  std::string payload{};  ///< Empty unless the condition is `sound`.
};

[[nodiscard]] Decoded decode_entry(std::string bytes, const Key& key);

}  // namespace kiln::cache
