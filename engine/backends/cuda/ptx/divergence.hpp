#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Divergence analysis of PTX. Parameter space and constant memory serve a warp one address at a time, so a table that
// its threads index differently belongs in global memory. This folder finds such tables, in these steps:
//
//   lexer, parser, opcodes, scopes   read the text into a small intermediate representation (module.hpp)
//   control_flow, ssa                find each function's blocks, dominators and loops, and put it in SSA form
//   divergence                       propagates abstract values from the entry function, to a fixed point
//
// The propagation is sparse, optimistic and context-sensitive. It rests on three parts:
//
//   value           the lattice: whether threads agree on a value, and which objects it may point to
//   reconvergence   control dependence: which values differ because threads took different branches
//   memory          a flow-insensitive points-to analysis, which follows values through stores and loads
//
// The answer affects only speed. In doubt, it is that a table is read divergently.
namespace kiln::cuda::ptx {

/// Returns, for each of `symbols`, whether the threads of one warp may read it at different addresses. The symbols name
/// `.const` variables or parameters of the entry, and one that the module lacks is never read. Every answer is true if
/// the text can't be understood, lacks the entry, or would take more than linear time.
[[nodiscard]] std::vector<bool> read_divergently(std::string_view ptx, std::string_view entry,
                                                 std::span<const std::string> symbols);

}  // namespace kiln::cuda::ptx
