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

namespace kiln::source {
namespace {

using namespace std::string_view_literals;

/// Far beyond any source; stops a read of a data file or of an endless device.
constexpr std::size_t max_file_bytes = std::size_t{256} << 20U;

struct WideEncoding {
  std::string_view mark;
  bool big_endian;
};
// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::array<WideEncoding, 4> wide_encodings{
    {{"\xFF\xFE\0\0"sv, false}, {"\0\0\xFE\xFF"sv, true}, {"\xFF\xFE"sv, false}, {"\xFE\xFF"sv, true}}};

[[nodiscard]] bool is_surrogate(char32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF || is_surrogate(code)) code = 0xFFFD;
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[tail] | code >> (6 * tail));
  for (unsigned i = tail; i-- > 0;) text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

[[nodiscard]] std::string from_wide(std::string_view bytes, const WideEncoding& encoding, std::string_view name) {
  const std::size_t width = encoding.mark.size();
  if (bytes.substr(bytes.size() - bytes.size() % width).find_first_not_of("\0\x1A"sv) != std::string_view::npos) {
    throw Error(concat(name, " is UTF-", 8 * width, " that ends within a character: save it again, best as UTF-8"));
  }
  const auto unit = [&](std::size_t at) {
    char32_t value = 0;
    for (std::size_t i = 0; i < width && at + width <= bytes.size(); ++i) {
      value = value << 8U | static_cast<unsigned char>(bytes[at + (encoding.big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  std::string text;
  for (std::size_t at = width; at + width <= bytes.size(); at += width) {
    char32_t code = unit(at);
    if (code >> 10U == 0xD800 >> 10U && unit(at + width) >> 10U == 0xDC00 >> 10U) {
      at += width;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (unit(at) & 0x3FFU));
    }
    append_utf8(text, code);
  }
  return text;
}

struct Character {
  char32_t code;
  std::size_t length;
};

/// A byte that starts no UTF-8 character is taken as Latin-1.
[[nodiscard]] Character first_character(std::string_view text) {
  const char32_t lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length == 1 || length > text.size()) return {lead, 1};
  char32_t code = lead & 0x7FU >> length;
  for (const char next : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(next) & 0xC0U) != 0x80U) return {lead, 1};
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3FU);
  }
  return {code, length};
}

[[nodiscard]] std::string to_utf8_lines(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() + 2);
  while (!bytes.empty()) {
    const Character character = bytes.starts_with("\r\n") ? Character{'\n', 2} : first_character(bytes);
    append_utf8(text, character.code == '\r' ? '\n' : character.code);
    bytes.remove_prefix(character.length);
  }
  return text;
}

/// What web pages and word processors leave between tokens.
[[nodiscard]] bool is_wide_space(char32_t code) {
  return code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x202F || code == 0x205F || code == 0x2060 ||
         code == 0x3000 || code == 0xFEFF;
}

/// Outside comments and literals, makes wide spaces plain and drops blanks between a backslash and its line's end.
[[nodiscard]] std::string with_plain_spaces(std::string_view text) {
  const std::string mask = code_mask(text);
  std::string plain;
  plain.reserve(text.size() + 1);
  for (std::size_t i = 0; i < text.size();) {
    const Character character = first_character(std::string_view(mask).substr(i));
    plain += is_wide_space(character.code) ? " " : text.substr(i, character.length);
    i += character.length;
    if (character.code == '\\') {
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
  if (wide != wide_encodings.end()) bytes = decoded = from_wide(bytes, *wide, name);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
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
