#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/support/json_writer.hpp"
#include "engine/support/text.hpp"

namespace kiln::tool {

/// A command's output, as text for people and as JSON for scripts. `ok` decides the exit status.
struct Report {
  std::string text;
  Json json;
  bool ok = true;
};

/// "1 entry", "2,000 entries".
[[nodiscard]] inline std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return concat(with_commas(count), ' ', count == 1 ? one : many);
}

}  // namespace kiln::tool
