#include "engine/support/json_writer.hpp"

#include <optional>

#include "cache/hex.hpp"
#include "engine/support/text.hpp"
#include "engine/support/text_decoder.hpp"

namespace kiln {
namespace {

/// JSON writes a character beyond U+FFFF as a pair of UTF-16 surrogates.
[[nodiscard]] std::string json_escape(char32_t code) {
  if (code >= 0x10000) return json_escape(0xD7C0 + (code >> 10U)) + json_escape(0xDC00 + (code & 0x3FFU));
  return "\\u" + cache::to_hex(std::string{static_cast<char>(code >> 8U), static_cast<char>(code)});
}

}  // namespace

Json::Json(std::string_view text) : text_("\"") {
  TextDecoder utf8;
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<char32_t> code = utf8.take(rest);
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
