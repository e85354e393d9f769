#include "engine/backends/cuda/ptx/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "engine/backends/cuda/ptx/budget.hpp"

namespace kiln::cuda::ptx {
namespace {

bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}
bool in_word(char c) { return starts_name(c) || (c >= '0' && c <= '9') || c == '.'; }

void drop_through(std::string_view& text, std::string_view end) {
  const std::size_t at = text.find(end);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
}

}  // namespace

std::string_view Lexer::take() {
  require(!done());
  const std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::accept(char mark) {
  if (done() || token_.front() != mark) return false;
  advance();
  return true;
}

void Lexer::skip_past(char mark) {
  while (!accept(mark)) take();
}

void Lexer::skip_line() {
  drop_through(rest_, "\n");
  advance();
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    if (static_cast<unsigned char>(rest_.front()) <= ' ') {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("//")) {
      drop_through(rest_, "\n");
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(2);
      drop_through(rest_, "*/");
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skip_blanks();
  std::size_t size = 0;
  if (rest_.starts_with('"')) {
    for (size = 1; size < rest_.size() && rest_[size] != '"';) size += rest_[size] == '\\' ? 2U : 1U;
    ++size;
  } else {
    while (size < rest_.size()) {
      if (in_word(rest_[size])) {
        ++size;
      } else if (rest_[size] == ':' && rest_.substr(size).starts_with("::")) {
        size += 2;
      } else {
        break;
      }
    }
  }
  token_ = rest_.substr(0, std::max<std::size_t>(size, 1));
  rest_.remove_prefix(token_.size());
}

bool is_word(std::string_view token) { return !token.empty() && in_word(token.front()); }
bool is_name(std::string_view token) { return !token.empty() && starts_name(token.front()); }

std::optional<std::int64_t> to_number(std::string_view token) {
  if (token.ends_with('U')) token.remove_suffix(1);
  int base = 10;
  if (token.size() > 1 && token.front() == '0') {
    const bool hexadecimal = std::string_view("xXfFdD").find(token[1]) != std::string_view::npos;
    base = hexadecimal ? 16 : 8;
    token.remove_prefix(hexadecimal ? 2 : 1);
  }
  std::uint64_t bits = 0;
  const auto [stop, error] = std::from_chars(token.data(), token.data() + token.size(), bits, base);
  if (error != std::errc{} || stop != token.data() + token.size()) return std::nullopt;
  return static_cast<std::int64_t>(bits);
}

}  // namespace kiln::cuda::ptx
