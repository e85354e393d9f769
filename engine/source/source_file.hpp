#pragma once

#include <string>

namespace kiln::source {

/// A header that a compiler reads from memory. `#include "name"` finds it from any other file.
struct SourceFile {
  std::string name;
  std::string text;
};

}  // namespace kiln::source
