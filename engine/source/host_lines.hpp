#pragma once

#include <string>
#include <string_view>

namespace kiln::source {

struct NumberedText {
  std::string text;
  int first_line = 0;
};

/// A macro's `#` operator puts kernel source on one line. This finds that source in the host's `file`, nearest to
/// `line`, and restores its line breaks and indents so that errors point to the right place. Only white space between
/// tokens changes, and nothing does if the file is gone or no longer has the text.
[[nodiscard]] NumberedText restore_lines(std::string_view stringified, const std::string& file, int line);

}  // namespace kiln::source
