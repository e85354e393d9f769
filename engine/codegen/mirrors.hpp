#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/layout.hpp"

// A mirror is the generated struct that stands for a host object in a kernel.
namespace kiln::codegen {

/// A mirror above this size can't be copied, since every thread would hold the copy on its stack.
inline constexpr std::size_t max_copyable_bytes = 256;

/// The source of a closure's mirrors, in pieces. It builds on prelude/prelude.hpp and prelude/arrays.hpp.
struct Mirrors {
  struct Preamble {
    std::string path;  ///< Of the first member that has it.
    std::string text;
  };
  /// For diagnostics: the type `__kiln_mirrorN` is the Nth of these.
  struct Type {
    std::string path;
    std::size_t bytes = 0;
  };

  std::string enums;
  std::vector<Preamble> preambles;
  std::string definitions;
  std::string call_start;  ///< `__kiln_call`, from its name up to the call of the entry.
  std::string entry_call;
  std::vector<Type> types;
  std::vector<std::string> argument_types;
  bool has_arrays = false;

  /// Defines `__kiln_call`, which calls the entry with the mirrors. A reduction's call returns the iteration's term.
  [[nodiscard]] std::string call(bool returns_term) const;
};

/// With `probed` tables the result is a probe, which is compiled but never run. It reads each of them from a constant
/// array named by `probe_symbol`, so that the PTX shows which table each load belongs to.
[[nodiscard]] Mirrors generate_mirrors(const layout::Layout& layout, std::string_view entry,
                                       std::span<const layout::Slot* const> probed = {});
[[nodiscard]] std::string probe_symbol(std::size_t position);

}  // namespace kiln::codegen
