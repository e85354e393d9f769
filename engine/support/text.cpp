#include "engine/support/text.hpp"

#include <algorithm>

#include "cache/hex.hpp"

namespace kiln {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
    " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t"
    " while xor xor_eq _Pragma ";

[[nodiscard]] bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// The length of the UTF-8 letter that starts the text, or 0. Simulations name members in Greek.
[[nodiscard]] std::size_t wide_letter_length(std::string_view text) {
  if (text.size() < 2) return 0;
  const unsigned lead = static_cast<unsigned char>(text[0]);
  const unsigned next = static_cast<unsigned char>(text[1]);
  if ((lead & 0xE0U) != 0xC0U || (next & 0xC0U) != 0x80U) return 0;
  const unsigned code = (lead & 0x1FU) << 6U | (next & 0x3FU);
  const bool latin = code >= 0xC0 && code <= 0x24F && code != 0xD7 && code != 0xF7;
  const bool greek = code >= 0x391 && code <= 0x3F5 && code != 0x3A2;
  const bool cyrillic = code >= 0x400 && code <= 0x481;
  return latin || greek || cyrillic ? 2 : 0;
}

}  // namespace

std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20 || code == 0x7F) {
      quoted += "\\x" + cache::to_hex({&c, 1});
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

bool is_usable_name(std::string_view text) {
  if (text.empty() || is_digit(text.front()) || text.starts_with("__")) return false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = is_letter(rest[0]) || is_digit(rest[0]) ? 1 : wide_letter_length(rest);
    if (length == 0) return false;
    rest.remove_prefix(length);
  }
  return keywords.find(concat(' ', text, ' ')) == std::string_view::npos;
}

}  // namespace kiln
