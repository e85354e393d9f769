#include "engine/source/host_lines.hpp"

#include <kiln/error.hpp>

#include <cstdlib>
#include <optional>
#include <vector>

#include "engine/source/code_mask.hpp"
#include "engine/source/text_file.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

/// A text without its comments and the white space between its tokens, and the original place of each character.
struct StrippedText {
  struct Place {
    std::size_t offset;
    int line;
    std::size_t column;
  };

  explicit StrippedText(std::string_view text) {
    const std::string mask = code_mask(text);
    Place place{0, 1, 0};
    for (; place.offset < text.size(); ++place.offset) {
      if (std::string_view(" \t\n\\").find(mask[place.offset]) == npos) {
        characters += text[place.offset];
        places.push_back(place);
      }
      const bool breaks = text[place.offset] == '\n';
      place.line += breaks ? 1 : 0;
      place.column = breaks ? 0 : place.column + 1;
    }
  }

  std::string characters;
  std::vector<Place> places;
};

/// Measures from both ends of a match, because compilers differ on which line of a macro's call __LINE__ gives.
[[nodiscard]] std::optional<std::size_t> nearest_match(const StrippedText& file, const std::string& wanted, int line) {
  const auto distance = [&](std::size_t at) {
    return std::min(std::abs(file.places[at].line - line), std::abs(file.places[at + wanted.size() - 1].line - line));
  };
  std::optional<std::size_t> best;
  for (std::size_t at = file.characters.find(wanted); at != npos; at = file.characters.find(wanted, at + 1)) {
    if (!best || distance(at) < distance(*best)) best = at;
  }
  return best;
}

[[nodiscard]] std::string text_if_present(const std::string& file) {
  std::error_code ignored;
  try {
    return std::filesystem::is_regular_file(file, ignored) ? read_file(file) : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

NumberedText restore_lines(std::string_view stringified, const std::string& file, int line) {
  const StrippedText wanted(stringified);
  const StrippedText host(text_if_present(file));
  const auto found = wanted.places.empty() ? std::nullopt : nearest_match(host, wanted.characters, line);
  if (!found) return {std::string(stringified), line};

  NumberedText restored{std::string(host.places[*found].column, ' '), host.places[*found].line};
  int reached = restored.first_line;
  std::size_t next = 0;
  for (std::size_t i = 0; i < wanted.places.size(); ++i) {
    const std::string_view gap = stringified.substr(next, wanted.places[i].offset - next);
    const StrippedText::Place& place = host.places[*found + i];
    if (gap == " " && place.line > reached) {
      restored.text.append(static_cast<std::size_t>(place.line - reached), '\n').append(place.column, ' ');
      reached = place.line;
    } else {
      restored.text += gap;
    }
    restored.text += wanted.characters[i];
    next = wanted.places[i].offset + 1;
  }
  restored.text += stringified.substr(next);
  return restored;
}

}  // namespace kiln::source
