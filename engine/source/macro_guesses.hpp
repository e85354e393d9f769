#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace kiln::source {

/// Every `#define`, of every branch: its name, and the rest of its line.
using Macros = std::multimap<std::string, std::string, std::less<>>;

/// Returns what the text may expand to, if any definition of each macro may be the one in force. The work is taken
/// from `budget`, and the guesses end when that is spent.
[[nodiscard]] std::set<std::string> guess_expansions(std::string_view text, const Macros& macros, std::size_t& budget);

}  // namespace kiln::source
