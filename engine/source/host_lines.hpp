#pragma once

#include <string>
#include <string_view>

namespace kiln::source {

struct NumberedText {
  std::string text;
  int first_line = 0;
};

/// Gives stringified text back the line breaks and indents that it has in the host file, at the place nearest to
/// `line`. Only white space between tokens changes, and none does if the file is gone or no longer has the text.
[[nodiscard]] NumberedText restore_lines(std::string_view stringified, const std::string& file, int line);

}  // namespace kiln::source
