#include "cache/entry.hpp"

#include <concepts>
#include <utility>

namespace kiln::cache {
namespace {

constexpr std::string_view magic = "\x89kiln\r\n\x1a";
constexpr std::size_t version_at = 8;
constexpr std::size_t check_at = 12;
constexpr std::size_t group_at = 16;
constexpr std::size_t id_at = 32;
constexpr std::size_t length_at = 48;

template <std::unsigned_integral T>
void append(std::string& bytes, T value) {
  for (std::size_t i = 0; i < sizeof(T); ++i) bytes += static_cast<char>(value >> (8 * i));
}

void append(std::string& bytes, const Digest& digest) {
  append(bytes, digest.high);
  append(bytes, digest.low);
}

template <std::unsigned_integral T>
T load(std::string_view bytes, std::size_t at) {
  T value = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) value |= T{static_cast<unsigned char>(bytes[at + i])} << (8 * i);
  return value;
}

Digest load_digest(std::string_view bytes, std::size_t at) {
  return {load<std::uint64_t>(bytes, at), load<std::uint64_t>(bytes, at + 8)};
}

}  // namespace

std::string_view describe(Condition condition) noexcept {
  switch (condition) {
    case Condition::sound: return "is sound";
    case Condition::absent: return "does not exist";
    case Condition::newer_format: return "was written in a newer format";
    case Condition::unreadable: return "can't be read";
    case Condition::not_a_file: return "is not a regular file";
    case Condition::bad_prefix: return "is damaged: it doesn't start as an entry does";
    case Condition::wrong_key: return "is damaged: it holds another key";
    case Condition::wrong_length: return "is damaged: it has the wrong length";
    case Condition::bad_checksum: return "is damaged: its checksum doesn't match";
  }
  return {};
}

bool is_damaged(Condition condition) noexcept {
  return condition == Condition::bad_prefix || condition == Condition::wrong_key ||
         condition == Condition::wrong_length || condition == Condition::bad_checksum;
}

std::string encode_entry(const Key& key, std::string_view payload) {
  std::string bytes(magic);
  bytes.reserve(entry_overhead_bytes + payload.size());
  append(bytes, format_version);
  append(bytes, ~format_version);
  append(bytes, key.group);
  append(bytes, key.id);
  append(bytes, std::uint64_t{payload.size()});
  bytes += payload;
  append(bytes, Digest::of(bytes));
  return bytes;
}

Condition check_header(std::string_view start, std::uint64_t file_bytes, const Key& key) noexcept {
  if (start.size() < group_at || !start.starts_with(magic)) return Condition::bad_prefix;
  const auto version = load<std::uint32_t>(start, version_at);
  if (version == 0 || load<std::uint32_t>(start, check_at) != ~version) return Condition::bad_prefix;
  if (version > format_version) return Condition::newer_format;
  if (start.size() < entry_header_bytes) return Condition::wrong_length;
  if (Key{load_digest(start, group_at), load_digest(start, id_at)} != key) return Condition::wrong_key;
  const auto length = load<std::uint64_t>(start, length_at);
  if (length > max_payload_bytes || length + entry_overhead_bytes != file_bytes) return Condition::wrong_length;
  return Condition::sound;
}

std::optional<Key> stated_key(std::string_view start) noexcept {
  if (!start.starts_with(magic)) return std::nullopt;
  return start.size() < length_at ? Key{} : Key{load_digest(start, group_at), load_digest(start, id_at)};
}

Decoded decode_entry(std::string bytes, const Key& key) {
  if (const Condition header = check_header(bytes, bytes.size(), key); header != Condition::sound) return {header};
  const std::size_t checksum_at = bytes.size() - (entry_overhead_bytes - entry_header_bytes);
  if (Digest::of({bytes.data(), checksum_at}) != load_digest(bytes, checksum_at)) return {Condition::bad_checksum};
  bytes.resize(checksum_at);
  bytes.erase(0, entry_header_bytes);
  return {Condition::sound, std::move(bytes)};
}

}  // namespace kiln::cache
