#pragma once

#include <string_view>

#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

struct Opcode {
  Instruction instruction;  ///< Without operands.
  bool has_results = true;  ///< The first operand is written.
  bool reads_carry = false;
  bool writes_carry = false;
};

/// Classifies an opcode such as `ld.const.v2.f32`. `ret` counts as a branch.
[[nodiscard]] Opcode decode(std::string_view word);

/// Whether a special register such as `%ctaid.x` holds one value for a whole thread block.
[[nodiscard]] bool is_invariant_register(std::string_view name);

/// A word without its modifiers: `.param` for `.param.b32`, and `ld` for `ld.u32`.
[[nodiscard]] inline std::string_view stem(std::string_view word) { return word.substr(0, word.find('.', 1)); }

/// The space that a directive or a modifier such as `.const` names, or else `generic`.
[[nodiscard]] StateSpace space_named(std::string_view word);

}  // namespace kiln::cuda::ptx
