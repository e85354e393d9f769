#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace kiln {

[[nodiscard]] constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

/// Decodes text with iconv, one character at a time, so that the caller decides what invalid bytes mean.
class TextDecoder {
 public:
  /// `encoding` is iconv's name for it, and `subject` names the text in errors. Both must outlive the decoder.
  explicit TextDecoder(std::string_view encoding = "UTF-8", std::string_view subject = "the text")
      : encoding_(encoding), subject_(subject) {}

  /// Removes the first character from `bytes`, which must not be empty, and returns it. If they start with no valid
  /// character, removes nothing and returns nothing. Throws Error if iconv lacks the encoding.
  [[nodiscard]] std::optional<char32_t> take(std::string_view& bytes);

 private:
  std::string_view encoding_;
  std::string_view subject_;
  /// Opened at first use, which ASCII text never reaches.
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter_{nullptr, &iconv_close};
};

/// Appends a character as UTF-8. A number that is no character becomes U+FFFD.
void append_utf8(std::string& text, char32_t code);

}  // namespace kiln
