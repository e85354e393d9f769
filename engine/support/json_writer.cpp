#include "engine/support/json_writer.hpp"

#include <array>
#include <bit>
#include <optional>

#include "cache/hex.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

/// Takes one character off the front. Nothing if the bytes there aren't UTF-8.
[[nodiscard]] std::optional<char32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 1 || length > 4 || length > text.size()) return std::nullopt;
  char32_t code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return std::nullopt;
    code = code << 6U | (next & 0x3FU);
  }
  text.remove_prefix(length == 0 ? 1 : length);
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  if (code < least.at(length) || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return std::nullopt;
  return code;
}

[[nodiscard]] std::string json_escape(char32_t code) {
  if (code >= 0x10000) return json_escape(0xD7C0 + (code >> 10U)) + json_escape(0xDC00 + (code & 0x3FFU));
  return "\\u" + cache::to_hex(std::string{static_cast<char>(code >> 8U), static_cast<char>(code)});
}

}  // namespace

Json::Json(std::string_view text) : text_("\"") {
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<char32_t> code = take_code_point(rest);
    if (!code) {
      *this = object({{"hex", cache::to_hex(text)}});
      return;
    }
    if (*code == '\n') {
      text_ += "\\n";
    } else if (*code < ' ' || *code > '~') {
      text_ += json_escape(*code);
    } else {
      if (*code == '"' || *code == '\\') text_ += '\\';
      text_ += static_cast<char>(*code);
    }
  }
  text_ += '"';
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  for (const auto& [name, value] : members) json.append(concat(Json(name).text_, ':', value.text_));
  json.text_ = concat('{', json.text_, '}');
  return json;
}

void Json::add(std::string_view name, const Json& value) {
  text_.insert(text_.size() - 1, concat(text_ == "{}" ? "" : ",", Json(name).text_, ':', value.text_));
}

}  // namespace kiln
