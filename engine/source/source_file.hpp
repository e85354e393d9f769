#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::source {

/// A header that a compiler reads from memory. `#include "name"` finds it from any other file.
struct SourceFile {
  std::string name;
  std::string text;
};

/// A file that a kernel is linked with.
struct LinkInput {
  /// The numbers are nvJitLink's.
  enum class Kind : std::uint8_t { source, cubin, ptx, lto_ir, fatbin, object, library };

  Kind kind = Kind::source;
  std::string name{};  ///< Without its folder.
  std::string bytes{};
  std::vector<SourceFile> headers{};  ///< A source's.
};

}  // namespace kiln::source
