#include "engine/closure/methods_source.hpp"

#include "engine/closure/leaf_source.hpp"
#include "engine/source/host_lines.hpp"
#include "engine/support/text.hpp"

namespace kiln::closure {
namespace {

/// The place isn't in the cache key, so code that could read it isn't told it.
[[nodiscard]] bool reads_its_place(std::string_view text) {
  return text.find("__LINE__") != npos || text.find("__FILE__") != npos;
}

}  // namespace

std::string methods_source(const Shape& shape, const std::string& path) {
  const std::string marker = line_marker("methods of " + path);
  const Origin& origin = shape.origin;
  const std::size_t at = origin.text.empty() ? npos : shape.methods.find(origin.text);
  if (at == npos || reads_its_place(origin.text)) return marker + shape.methods;
  const auto [text, first_line] = source::restore_lines(origin.text, origin.file, origin.line);
  return concat(marker, shape.methods.substr(0, at), line_marker(origin.file, first_line), text, marker,
                shape.methods.substr(at + origin.text.size()));
}

}  // namespace kiln::closure
