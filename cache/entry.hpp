#pragma once

// The bytes of one entry file.
//
//   entry    = prefix key length payload checksum
//   prefix   = magic version check        ; the same in every version, present and future
//   magic    = 0x89 "kiln" 0x0D 0x0A 0x1A
//   version  = u32                        ; 1
//   check    = u32                        ; version with every bit inverted, so damage can't pose as a newer version
//   key      = digest digest              ; group, id
//   length   = u64                        ; of the payload, at most 2^30
//   payload  = length * byte
//   checksum = digest                     ; XXH3-128 of all that precedes it
//   digest   = u64 u64                    ; high half, low half
//
// Integers are little-endian.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cache/key.hpp"

namespace kiln::cache {

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::size_t entry_header_bytes = 56;
inline constexpr std::size_t entry_overhead_bytes = entry_header_bytes + 16;
inline constexpr std::size_t max_payload_bytes = std::size_t{1} << 30;

enum class Condition : std::uint8_t {
  sound,
  absent,
  newer_format,
  unreadable,  ///< The system refused to read it, so it may well be sound.
  not_a_file,
  bad_prefix,
  wrong_key,
  wrong_length,
  bad_checksum,
};

/// Completes "the entry ...".
[[nodiscard]] std::string_view describe(Condition condition) noexcept;
/// Whether this is a regular file that no version of the format can use.
[[nodiscard]] bool is_damaged(Condition condition) noexcept;

[[nodiscard]] std::string encode_entry(const Key& key, std::string_view payload);
/// Judges a file by its first `entry_header_bytes` and its size, before any memory is set aside for it.
[[nodiscard]] Condition check_header(std::string_view start, std::uint64_t file_bytes, const Key& key) noexcept;

/// The key that a file gives as its own, for one that may have been renamed. Absent unless it starts as an entry does.
[[nodiscard]] std::optional<Key> stated_key(std::string_view start) noexcept;

struct Decoded {
  Condition condition = Condition::absent;
  /// Empty unless sound.
  std::string payload{};
};

[[nodiscard]] Decoded decode_entry(std::string bytes, const Key& key);

}  // namespace kiln::cache
