#pragma once

#include <kiln/error.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

// Writes and reads the binary encoding of everything that the engine stores. It has two elements:
//
//   number = unsigned LEB128, in its shortest form
//   text   = number of bytes, the bytes
namespace kiln {

class ByteWriter {
 public:
  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  void number(T value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7U) bytes_ += static_cast<char>(rest | 0x80U);
    bytes_ += static_cast<char>(rest);
  }
  void text(std::string_view text) {
    number(text.size());
    bytes_ += text;
  }
  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Reads what a ByteWriter wrote. Throws Error if the bytes are damaged.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class T = std::uint64_t>
    requires std::integral<T> || std::is_enum_v<T>
  [[nodiscard]] T number(T most = std::numeric_limits<T>::max()) {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!rest_.empty());
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      require(shift < 63 || byte <= 1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    require(value <= static_cast<std::uint64_t>(most));
    return static_cast<T>(value);
  }
  /// Reads how many items follow. Each takes at least a byte, so a count above the bytes that are left is damage.
  [[nodiscard]] std::size_t count() {
    const auto value = number<std::size_t>();
    require(value <= rest_.size());
    return value;
  }
  [[nodiscard]] std::string_view text() {
    const std::size_t size = count();
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return text;
  }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  static void require(bool holds) {
    if (!holds) throw Error("the stored bytes are damaged, or from a later version of kiln");
  }

 private:
  std::string_view rest_;
};

}  // namespace kiln
