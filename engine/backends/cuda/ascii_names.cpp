#include "engine/backends/cuda/ascii_names.hpp"

#include <algorithm>
#include <charconv>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"
#include "engine/support/text_decoder.hpp"

namespace kiln::cuda {
namespace {

/// The byte's value follows it in decimal. A byte outside ASCII always has three digits.
constexpr std::string_view byte_marker = "__kiln_byte";
constexpr std::size_t byte_digits = 3;

}  // namespace

std::string with_ascii_names(std::string_view source) {
  if (std::ranges::all_of(source, is_ascii)) return std::string(source);
  const std::string code = source::code_mask(source);
  std::string result;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (is_ascii(code[i])) {
      result += source[i];
    } else {
      result += concat(byte_marker, unsigned{static_cast<unsigned char>(code[i])});
    }
  }
  return result;
}

std::string with_original_names(std::string_view log) {
  std::string result;
  for (std::size_t at = log.find(byte_marker); at != npos; at = log.find(byte_marker)) {
    const std::string_view digits = log.substr(at + byte_marker.size(), byte_digits);
    unsigned char byte = '?';
    std::from_chars(digits.data(), digits.data() + digits.size(), byte);
    result.append(log.substr(0, at)).push_back(static_cast<char>(byte));
    log.remove_prefix(at + byte_marker.size() + digits.size());
  }
  return result.append(log);
}

}  // namespace kiln::cuda
