#pragma once

#include <kiln/export.hpp>
#include <kiln/space.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace kiln {

/// Where a launch's closure goes on one target, and what its kernel takes to run.
struct Plan {
  struct Part {
    std::string path;  ///< For example "argument 1 .tracers".
    std::size_t bytes = 0;
    Space space = Space::param;
    std::string reason;
  };

  /// A value or a length that is a constant in the code, and takes no space.
  struct Fold {
    std::string path;
    std::string value;
  };

  /// Where the elements of a scratch array are.
  enum class Storage : std::uint8_t { registers, shared, global };
  struct ScratchArray {
    std::string path;
    std::size_t bytes = 0;  ///< For one thread, or else one block.
    Storage storage = Storage::global;
    bool per_block = false;
  };

  std::string target;
  std::size_t param_bytes = 0;  ///< With the engine's own bytes and padding.
  std::size_t constant_bytes = 0;
  std::size_t global_bytes = 0;
  std::size_t local_bytes = 0;   ///< Stack a thread.
  std::size_t shared_bytes = 0;  ///< Static shared memory a block.
  std::size_t registers = 0;
  std::vector<Part> parts;
  std::vector<ScratchArray> scratch;
  std::string source;  ///< The mirrors, the user's source and the entry point.
  std::vector<Fold> folds{};
};

/// Prints a table of the parts, the scratch arrays and the folds, then the totals.
KILN_API std::ostream& operator<<(std::ostream& out, const Plan& plan);

}  // namespace kiln
