#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/layout.hpp"

namespace kiln::codegen {

/// A mirror above this size can't be copied, since every thread would hold the copy on its stack.
inline constexpr std::size_t max_copyable_bytes = 256;
/// The file name that diagnostics give to generated code.
inline constexpr std::string_view generated_file = "kiln-generated";

/// The device's view of a closure, as source. It needs engine/codegen/prelude/prelude.hpp and arrays.hpp.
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

  /// `__kiln_call`, which follows the user's source.
  [[nodiscard]] std::string call(bool returns_term) const;
};

/// The `probed` tables are read from constant arrays named by `probe_symbol`, not from where the layout has them. That
/// source is never run: it shows which table each load belongs to.
[[nodiscard]] Mirrors generate_mirrors(const layout::Layout& layout, std::string_view entry,
                                       std::span<const layout::Slot* const> probed = {});
[[nodiscard]] std::string probe_symbol(std::size_t position);
/// What a mirror calls one of its members.
[[nodiscard]] std::string member_name(const layout::Shape& parent, std::size_t position);

}  // namespace kiln::codegen
