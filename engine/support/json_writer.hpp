#pragma once

#include <concepts>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace kiln {

/// A JSON value. It is written as one line of ASCII, so that it survives an editor's change of encoding.
class Json {
 public:
  /// A string. Bytes that aren't UTF-8, which a path may have, are written as {"hex": "..."} instead.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(std::same_as<bool> auto value) : text_(value ? "true" : "false") {}
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  Json(Number value) : text_(std::to_string(value)) {}

  [[nodiscard]] static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);
  /// An array of what `convert` returns for each element.
  template <std::ranges::range Elements, std::invocable<std::ranges::range_reference_t<const Elements>> Convert>
  [[nodiscard]] static Json array(const Elements& elements, const Convert& convert) {
    Json json;
    for (const auto& element : elements) json.append(Json(convert(element)).text_);
    json.text_ = '[' + json.text_ + ']';
    return json;
  }
  [[nodiscard]] static Json array(const std::ranges::range auto& elements) {
    return array(elements, [](const auto& element) { return Json(element); });
  }

  /// Adds a member. This value must be an object.
  void add(std::string_view name, const Json& value);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  Json() = default;
  void append(const std::string& item) { (text_ += text_.empty() ? "" : ",") += item; }

  std::string text_;
};

}  // namespace kiln
