#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

inline constexpr std::size_t npos = std::string_view::npos;

/// Joins strings and integers.
template <class... Parts>
  requires((std::convertible_to<const Parts&, std::string_view> || std::integral<Parts>) && ...)
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::integral<Part> && !std::same_as<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// 32764 as "32,764".
[[nodiscard]] std::string with_commas(std::uint64_t number);

/// The text in double quotes, with control characters escaped, for messages.
[[nodiscard]] std::string in_quotes(std::string_view text);

[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Whether generated code can use the text as a name: an identifier, and no keyword or name reserved by "__".
[[nodiscard]] bool is_usable_name(std::string_view text);

}  // namespace kiln
