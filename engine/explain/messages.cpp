#include "engine/explain/messages.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

[[nodiscard]] std::optional<Severity> severity_starting(std::string_view words) {
  constexpr std::array<std::pair<std::string_view, Severity>, 7> names{{{"note", Severity::note},
                                                                        {"remark", Severity::remark},
                                                                        {"warning", Severity::warning},
                                                                        {"ptxas warning ", Severity::warning},
                                                                        {"error", Severity::error},
                                                                        {"fatal error", Severity::error},
                                                                        {"catastrophic error", Severity::error}}};
  for (const auto& [name, severity] : names) {
    if (words.starts_with(concat(name, ':')) || words.starts_with(concat(name, " #"))) return severity;
  }
  return words.starts_with("ptxas ") ? std::optional(Severity::error) : std::nullopt;
}

/// The first severity on the line counts, since the user's own words may follow it.
[[nodiscard]] std::optional<Message> message_starting(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;
  if (const auto severity = severity_starting(line)) return Message{*severity, {}, line};
  for (std::size_t at = line.find(": "); at != npos; at = line.find(": ", at + 1)) {
    const std::string_view words = line.substr(at + 2);
    if (const auto severity = severity_starting(words)) return Message{*severity, line.substr(0, at), words};
  }
  return std::nullopt;
}

/// Both compilers quote a source line above a line that marks a column.
[[nodiscard]] bool is_caret_line(std::string_view line) {
  return line.starts_with(' ') && line.find_first_of("^~") != npos && line.find_first_not_of(" \t|~^") == npos;
}

/// Clang numbers each line that it quotes, and may quote several.
[[nodiscard]] bool is_numbered_quote(std::string_view line) {
  const std::size_t bar = line.find_first_not_of(" 0123456789");
  return line.starts_with(' ') && bar != npos && line[bar] == '|';
}

[[nodiscard]] bool is_closing_line(std::string_view line) {
  if (line == R"(Remark: The warnings can be suppressed with "-diag-suppress <warning-number>")") return true;
  const std::size_t count_end = line.find_first_not_of(decimal_digits);
  return count_end != 0 && line.ends_with("\".") && contains(line, " detected in the compilation of \"");
}

}  // namespace

std::string_view Message::file() const {
  if (place.ends_with(')')) return place.substr(0, place.rfind('('));
  const auto without_number = [](std::string_view text) {
    const std::size_t colon = text.find_last_not_of(decimal_digits);
    return colon != npos && text[colon] == ':' ? text.substr(0, colon) : text;
  };
  return without_number(without_number(place));
}

std::string_view Message::kind() const {
  if (const std::size_t number = words.find(" #"); number < words.find(':'))
    return words.substr(number + 1, words.find_first_not_of(decimal_digits, number + 2) - number - 1);
  if (!words.ends_with(']')) return {};
  const std::string_view inner = words.substr(0, words.size() - 1);
  return inner.substr(inner.find_last_of("[,") + 1);
}

std::string Message::text() const {
  std::string all;
  for (const std::string_view line : before) all += concat(line, '\n');
  all += concat(place, place.empty() ? "" : ": ", words, '\n');
  // NVRTC goes on with its message before it quotes, and says where it was detected afterwards.
  const auto later =
      std::ranges::find_if(after, [&](std::string_view line) { return !quote.empty() && line.data() > quote.data(); });
  for (auto line = after.begin(); line != later; ++line) all += concat(*line, '\n');
  all += quote;
  if (!all.ends_with('\n')) all += '\n';
  for (auto line = later; line != after.end(); ++line) all += concat(*line, '\n');
  for (const Message& note : notes) all += note.text();
  return all;
}

std::vector<Message> messages_in(std::string_view log) {
  const std::vector<std::string_view> lines = lines_of(log);
  std::vector<Message> messages;
  std::vector<std::string_view> includes;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (std::optional<Message> message = message_starting(line)) {
      message->before = std::exchange(includes, {});
      (message->severity == Severity::note && !messages.empty() ? messages.back().notes : messages)
          .push_back(std::move(*message));
    } else if (line.starts_with("In file included from ") && line.ends_with(':') && i + 1 < lines.size()) {
      includes.push_back(line);
    } else if (line.empty() || is_closing_line(line)) {
      continue;
    } else if (messages.empty()) {
      messages.push_back({.words = line});
    } else {
      Message& last = messages.back().notes.empty() ? messages.back() : messages.back().notes.back();
      const bool quotes = is_numbered_quote(line) || is_caret_line(line) ||
                          (line.starts_with(' ') && i + 1 < lines.size() && is_caret_line(lines[i + 1]));
      const auto start = static_cast<std::size_t>(line.data() - log.data());
      if (quotes && (last.quote.empty() || last.quote.data() + last.quote.size() == line.data())) {
        last.quote = log.substr(start - last.quote.size(), last.quote.size() + line.size() + 1);
      } else {
        last.after.push_back(line);
      }
    }
  }
  return messages;
}

}  // namespace kiln::explain
