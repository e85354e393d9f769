#include "engine/source/text_file.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"
#include "engine/support/text_decoder.hpp"

namespace kiln::source {
namespace {

using namespace std::string_view_literals;

/// No source is this large. The limit stops the read of a data file or of an endless device.
constexpr std::size_t max_file_bytes = std::size_t{256} << 20U;

constexpr char32_t replacement_character = 0xFFFD;

struct WideEncoding {
  std::string_view mark;  ///< The byte order mark, which is one code unit long.
  std::string_view iconv_name;
};
// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first. UCS-4 is UTF-32 that needs no gconv module.
constexpr std::array<WideEncoding, 4> wide_encodings{{{"\xFF\xFE\0\0"sv, "UCS-4LE"},
                                                      {"\0\0\xFE\xFF"sv, "UCS-4BE"},
                                                      {"\xFF\xFE"sv, "UTF-16LE"},
                                                      {"\xFE\xFF"sv, "UTF-16BE"}}};

[[nodiscard]] std::string wide_to_utf8(std::string_view bytes, const WideEncoding& encoding, std::string_view name) {
  const std::size_t width = encoding.mark.size();
  if (bytes.substr(bytes.size() - bytes.size() % width).find_first_not_of("\0\x1A"sv) != npos) {
    throw Error(concat(name, " is UTF-", 8 * width, " that ends within a character: save it again, best as UTF-8"));
  }
  TextDecoder decoder(encoding.iconv_name, name);
  std::u32string codes;
  for (bytes.remove_prefix(width); bytes.size() >= width;) {
    const std::optional<char32_t> code = decoder.take(bytes);
    if (!code) bytes.remove_prefix(width);
    codes += code.value_or(replacement_character);
  }
  std::string text;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    // UTF-32 that was widened from UTF-16 unit by unit still has its surrogate pairs.
    const char32_t code = codes[i];
    const bool pair = code >> 10U == 0xD800 >> 10U && codes[i + 1] >> 10U == 0xDC00 >> 10U;
    append_utf8(text, pair ? 0x10000 + ((code & 0x3FFU) << 10U | (codes[++i] & 0x3FFU)) : code);
  }
  return text;
}

/// Removes bytes that iconv refused as UTF-8, and returns the character that they stand for. A stray byte is Latin-1.
/// A sequence that only has UTF-8's form is one character: its value if it is overlong, and otherwise U+FFFD.
[[nodiscard]] char32_t take_invalid_utf8(std::string_view& bytes) {
  const char32_t lead = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  const std::size_t tail = lead < 0xF0 ? 2 : 3;
  if (lead < 0xE0 || lead > 0xF4 || bytes.size() < tail) return lead;
  char32_t overlong = 0;
  for (const char next : bytes.substr(0, tail)) {
    if ((static_cast<unsigned char>(next) & 0xC0U) != 0x80U) return lead;
    overlong = overlong << 6U | (static_cast<unsigned char>(next) & 0x3FU);
  }
  bytes.remove_prefix(tail);
  return lead == 0xE0 || lead == 0xF0 ? overlong : replacement_character;
}

/// Makes the bytes valid UTF-8 whose lines end in "\n".
[[nodiscard]] std::string to_utf8_lines(std::string_view bytes) {
  TextDecoder utf8;
  std::string text;
  text.reserve(bytes.size() + 2);
  while (!bytes.empty()) {
    if (bytes.starts_with("\r\n")) bytes.remove_prefix(1);
    std::optional<char32_t> code = utf8.take(bytes);
    if (!code) code = take_invalid_utf8(bytes);
    append_utf8(text, *code == '\r' ? '\n' : *code);
  }
  return text;
}

/// Whether it is one of the Unicode spaces that code pasted from a web page or a word processor may have.
[[nodiscard]] bool is_unicode_space(char32_t code) {
  return code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x202F || code == 0x205F || code == 0x2060 ||
         code == 0x3000 || code == 0xFEFF;
}

/// Outside comments and literals, makes Unicode spaces plain. Also drops the blanks after a line's last backslash.
[[nodiscard]] std::string with_plain_spaces(std::string_view text) {
  const std::string mask = code_mask(text);
  std::string plain;
  plain.reserve(text.size() + 1);
  TextDecoder utf8;
  for (std::size_t i = 0; i < text.size();) {
    std::string_view rest = std::string_view(mask).substr(i);
    const char32_t code = utf8.take(rest).value();
    const std::size_t end = mask.size() - rest.size();
    plain += is_unicode_space(code) ? " " : text.substr(i, end - i);
    i = end;
    if (code == '\\') {
      const std::size_t next = text.find_first_not_of(" \t", i);
      if (text[next] == '\n') i = next;
    }
  }
  return plain;
}

}  // namespace

std::string normalize(std::string_view bytes, std::string_view name) {
  std::string decoded;
  const auto* wide = std::ranges::find_if(wide_encodings, [&](const auto& e) { return bytes.starts_with(e.mark); });
  if (wide != wide_encodings.end()) bytes = decoded = wide_to_utf8(bytes, *wide, name);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  // Some editors and tools end a file with NUL or Ctrl-Z.
  const std::size_t last = bytes.find_last_not_of("\0\x1A\r\n"sv) + 1;
  bytes = bytes.substr(0, bytes.find_first_of("\0\x1A"sv, last));

  std::string text = to_utf8_lines(bytes);
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    throw Error(concat(name, " has a NUL byte on line ", 1 + std::ranges::count(text.substr(0, nul), '\n'),
                       ": it is a binary file, or UTF-16 without a byte order mark; save the source as UTF-8"));
  }
  if (!text.ends_with('\n')) text += '\n';
  text = with_plain_spaces(text);
  // A last line that is continued would swallow the first line of whatever follows.
  if (text.ends_with("\\\n")) text += '\n';
  return text;
}

std::string read_file(const std::filesystem::path& path) {
  const std::string name = in_quotes(path.string());
  const auto failure = [&name] {
    const int code = errno;
    return Error(
        concat("can't read ", name, ": ",
               code == EISDIR ? "it is a directory, not a source file" : std::generic_category().message(code)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) throw failure();
  std::string bytes;
  std::array<char, 16'384> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > max_file_bytes) {
      throw Error(concat(name, " has over ", with_commas(max_file_bytes), " bytes: pass data as an argument"));
    }
  }
  if (std::ferror(file.get()) != 0) throw failure();
  return normalize(bytes, name);
}

}  // namespace kiln::source
