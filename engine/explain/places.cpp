#include "engine/explain/places.hpp"

#include <algorithm>
#include <charconv>

#include "engine/codegen/module_source.hpp"
#include "engine/source/host_lines.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

/// Some lines of a file, from `first` on.
struct Lines {
  std::string file;
  long first = 1;
};

/// Moves each place among `count` lines of `from` to `to`. A place is "file:3", "file(3)" or "line 3 of file".
[[nodiscard]] std::string with_lines_moved(std::string_view text, const Lines& from, const Lines& to, long count) {
  std::string result;
  for (std::size_t at = text.find(from.file); at != npos; at = text.find(from.file)) {
    result += text.substr(0, at);
    text.remove_prefix(at + from.file.size());
    const bool follows = text.starts_with(':') || text.starts_with('(');
    const bool precedes = !follows && result.ends_with(" of ") && !text.starts_with(" .");
    const std::size_t start = precedes ? result.rfind(' ', result.size() - 5) + 1 : 0;
    const std::string_view number = follows ? text.substr(1) : precedes ? std::string_view(result).substr(start) : "";
    long line = 0;
    const char* end = std::from_chars(number.data(), number.data() + number.size(), line).ptr;
    if (line < from.first || line - from.first >= count) {
      result += from.file;
    } else if (follows) {
      result += concat(to.file, text.front(), line - from.first + to.first);
      text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    } else {
      result.replace(start, npos, concat(line - from.first + to.first, " of ", to.file));
    }
  }
  return result.append(text);
}

/// Moves the places in the methods of each member, either to the host's file or away from it.
void move_methods(std::string& text, const layout::Shape& shape, const std::string& path, bool to_host) {
  const layout::HostLocation& host = shape.methods_location;
  const Lines member{"methods of " + path};
  if (!host.file.empty() && text.find(to_host ? member.file : host.file) != npos) {
    const source::NumberedText restored = source::restore_lines(host.text, host.file, host.line);
    const Lines in_host{host.file, restored.first_line};
    const long count = std::ranges::count(restored.text, '\n') + 1;
    // The host's file may be gone, and with it the line breaks, so no line is too late to move there.
    text = to_host ? with_lines_moved(text, member, in_host, std::ssize(host.text) + count)
                   : with_lines_moved(text, in_host, member, count);
  }
  for (std::size_t i = 0; i < shape.children.size(); ++i)
    move_methods(text, shape.children[i], shape.child_path(path, i), to_host);
}

}  // namespace

std::string without_host_files(std::string text, const layout::Shape& shape) {
  if (!text.empty()) move_methods(text, shape, "", false);
  return text;
}

std::string with_paths(std::string text, const codegen::CompileRequest& request) {
  if (text.empty()) return text;
  move_methods(text, request.spec().shape, "", true);
  text = request.headers().with_real_paths(text);
  const std::filesystem::path& file = request.kernel().file();
  return file.empty() ? with_short_names(text) : replace_all(text, codegen::kernel_file_name, file.string());
}

std::string with_short_names(std::string_view text) {
  constexpr std::string_view header_prefix = "kiln@";
  std::string result;
  for (std::size_t at = text.find(header_prefix); at != npos; at = text.find(header_prefix)) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at + header_prefix.size()), text.size());
    const bool is_folder = text.substr(end).starts_with('/');
    result += text.substr(0, is_folder ? at : end);
    text.remove_prefix(is_folder ? end + 1 : end);
  }
  return replace_all(result.append(text), codegen::kernel_file_name, "source");
}

}  // namespace kiln::explain
