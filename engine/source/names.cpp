#include "engine/source/names.hpp"

#include <algorithm>

#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {

bool is_qualified_name(std::string_view text) {
  const std::size_t open = std::min(text.find('<'), text.size());
  std::string_view name = text.substr(0, open);
  for (std::size_t end = name.find("::"); end != std::string_view::npos; end = name.find("::")) {
    if (!is_usable_name(name.substr(0, end))) return false;
    name.remove_prefix(end + 2);
  }
  std::string closers;  // Those of the brackets that are open.
  for (std::size_t i = open; i < text.size(); i = std::max(i + 1, word_end(text, i))) {
    if (const std::size_t bracket = std::string_view("<([").find(text[i]); bracket != npos) {
      closers += std::string_view(">)]")[bracket];
    } else if (closers.ends_with(text[i])) {
      closers.pop_back();
    } else if (word_end(text, i) == i && std::string_view(",: -*&").find(text[i]) == npos) {
      return false;
    }
    if (closers.empty() && i + 1 != text.size()) return false;
  }
  return closers.empty() && is_usable_name(name);
}

}  // namespace kiln::source
