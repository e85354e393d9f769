#include "engine/support/text_decoder.hpp"

#include <kiln/error.hpp>

#include <array>
#include <cerrno>
#include <system_error>

#include "engine/support/text.hpp"

namespace kiln {

constexpr char32_t max_code_point = 0x10FFFF;

std::optional<char32_t> TextDecoder::take(std::string_view& bytes) {
  if (const char first = bytes.front(); is_ascii(first) && encoding_ == "UTF-8") {
    bytes.remove_prefix(1);
    return static_cast<char32_t>(first);
  }
  if (!converter_) {
    const iconv_t opened = iconv_open("WCHAR_T", std::string(encoding_).c_str());
    if (const int failure = errno; opened == reinterpret_cast<iconv_t>(-1)) {
      // glibc has UTF-8 and UCS-4 built in, but loads UTF-16 from a module that a small container may lack.
      throw Error(concat("can't decode ", subject_, " from ", encoding_, ": ",
                         failure == EINVAL ? "iconv lacks that encoding. Save it as UTF-8, or install the C library's "
                                             "gconv modules"
                                           : std::generic_category().message(failure)));
    }
    converter_.reset(opened);
  }
  std::array<char, 4> input{};
  const std::size_t given = bytes.copy(input.data(), input.size());
  char32_t code = 0;
  char* from = input.data();
  char* to = reinterpret_cast<char*>(&code);
  std::size_t unread = given;
  std::size_t room = sizeof code;
  // There is room for one character, so iconv stops after it. glibc accepts numbers beyond Unicode's last.
  iconv(converter_.get(), &from, &unread, &to, &room);
  if (room != 0 || code > max_code_point) return std::nullopt;
  bytes.remove_prefix(given - unread);
  return code;
}

void append_utf8(std::string& text, char32_t code) {
  if (code > max_code_point || (code >= 0xD800 && code <= 0xDFFF)) code = 0xFFFD;
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[tail] | code >> (6 * tail));
  for (unsigned i = tail; i-- > 0;) text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

}  // namespace kiln
