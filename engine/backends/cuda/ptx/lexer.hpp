#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kiln::cuda::ptx {

/// Splits PTX into words (`ld.shared::cta.u32`, `%tid.x`, `0f3F800000`), strings and single punctuation marks.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  [[nodiscard]] bool done() const { return token_.empty(); }
  [[nodiscard]] std::string_view peek() const { return token_; }
  /// Throws Unresolved at the end of the text, so that no loop over tokens can hang.
  std::string_view take();
  /// Takes the next token if it is this mark.
  bool accept(char mark);
  void skip_past(char mark);
  /// Drops the next token and the rest of its line.
  void skip_line();

 private:
  void advance();
  void skip_blanks();

  std::string_view rest_;
  std::string_view token_;
};

/// A word is a name, a directive or a number.
[[nodiscard]] bool is_word(std::string_view token);
[[nodiscard]] bool is_name(std::string_view token);
/// The value of an integer literal, or the bits of a hexadecimal float literal.
[[nodiscard]] std::optional<std::int64_t> to_number(std::string_view token);

}  // namespace kiln::cuda::ptx
