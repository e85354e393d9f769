#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Splits the log of either compiler into messages. It goes by the form of a line, never by what the line says.
namespace kiln::explain {

enum class Severity : std::uint8_t { note, remark, warning, error };

/// One thing that a compiler said. Its views point into the log.
struct Message {
  Severity severity = Severity::error;
  std::string_view place{};  ///< As "file:3:14" or "file(3)". It may be empty.
  std::string_view words{};  ///< The rest of the first line, from the severity on.
  std::string_view quote{};  ///< The source line and the line that marks a column in it, with their line breaks.
  std::vector<std::string_view> before{};  ///< The lines that say where its file was included.
  std::vector<std::string_view> after{};   ///< Its other lines.
  std::vector<Message> notes{};

  [[nodiscard]] std::string_view file() const;
  /// The compiler's name for this kind of message, as "#940" or "-Wreturn-type". It may be empty.
  [[nodiscard]] std::string_view kind() const;
  /// All its lines, and those of its notes.
  [[nodiscard]] std::string text() const;
};

/// Leaves out only empty lines, NVRTC's count of errors, and its hint on how to suppress warnings.
[[nodiscard]] std::vector<Message> messages_in(std::string_view log);

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace kiln::explain
