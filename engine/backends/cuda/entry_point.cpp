#include "engine/backends/cuda/entry_point.hpp"

#include <algorithm>

#include "engine/backends/cuda/abi.hpp"
#include "engine/backends/cuda/device_headers.hpp"
#include "engine/backends/workspace.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

// The prelude defines these macros to do nothing. Once undefined, the names can spell the real attributes.
// The mirrors define __kiln_alignment if the closure has an over-aligned value.
constexpr std::string_view real_attributes = R"(
#undef __global__
#undef __constant__
#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__
#undef __grid_constant__
#if __CUDA_ARCH__ >= 700
#define __kiln_in_place __attribute__((__grid_constant__))
#else
#define __kiln_in_place
#endif
#ifndef __kiln_alignment
#define __kiln_alignment 16
#endif
)";

constexpr std::string_view position_text =
#include "embedded/cuda_position.hpp.inc"
    ;

constexpr std::string_view kernel_head = "extern \"C\" __attribute__((__global__))";
/// A thread runs this many iterations of a reduction together, to keep enough loads in flight.
constexpr int reduction_batch = 8;

[[nodiscard]] std::string launch_bounds(const backend::LaunchForm& form) {
  if (form.max_threads == 0) return std::string(place_for_bounds);
  return concat(" __attribute__((__launch_bounds__(", form.max_threads,
                form.min_blocks > 0 ? concat(", ", form.min_blocks) : "", ")))");
}

/// Writes code that declares __p0, __p1 and so on as the thread's position in the tile, and returns if it is outside.
[[nodiscard]] std::string positions(int rank) {
  if (rank == 0) return "";
  std::string code;
  std::string outside;
  for (int axis = 0; axis < std::min(rank, 3); ++axis) {
    const bool holds_two = axis == 2 && rank == 4;
    const std::string name = holds_two ? "__z" : concat("__p", axis);
    code += concat("  const unsigned ", name, " = __kiln_", "xyz"[axis], "();\n");
    outside += concat(axis > 0 ? " || " : "", name, " >= __tile.__extent[", axis, "]",
                      holds_two ? " * __tile.__extent[3]" : "");
  }
  code += concat("  if (", outside, ") return;\n");
  if (rank == 4) code += "  const unsigned __p3 = __z / __tile.__extent[2], __p2 = __z - __p3 * __tile.__extent[2];\n";
  return code;
}

/// Writes the last parameter and the body of an entry that uses a workspace.
[[nodiscard]] std::string workspace_body(const backend::EntrySpec& spec, std::string_view spaces) {
  const backend::LaunchForm& form = spec.form;
  const std::string totals = backend::totals_type(form);
  // Iterations that use the same scratch memory or arena can't run together.
  const int batch = form.reductions != 0 && !form.arena && !spec.private_arrays.pooled ? reduction_batch : 1;
  std::string body = backend::iteration_lambda(spec, spaces);
  if (spec.debug && form.rank != 0) body = concat("__kiln_noting(__tile, __workspace.__extent, ", body, ")");
  std::string code =
      concat(", const __kiln_workspace __workspace) {\n  ",
             form.rank == 0 ? "__kiln_call_block("
                            : concat("__kiln_call_range<", form.rank, ", ", totals, ", ", batch, ">(__tile, "),
             "__work, __workspace, ", body, ");\n}\n");
  if (form.reductions == 0) return code;
  return concat(code, kernel_head, " void ", finish_symbol,
                "(const __kiln_workspace __workspace, const __kiln_results __results) {\n  __kiln_finish_totals<",
                totals, ">(__workspace, __results);\n}\n");
}

}  // namespace

std::string write_entry_point(const backend::EntrySpec& spec) {
  std::string code(real_attributes);
  code += concat("struct alignas(__kiln_alignment) __kiln_entry_params { unsigned char __bytes[",
                 std::max(spec.param_bytes, backend::space_alignment), "]; };\n");
  if (spec.constant_bytes > 0) {
    code += concat("alignas(__kiln_alignment) __attribute__((__constant__)) unsigned char ", bank_symbol, "[",
                   spec.constant_bytes, "];\n");
  }
  const std::string spaces =
      concat("__params.__bytes, ", spec.constant_bytes > 0 ? bank_symbol : "nullptr", ", __spill");
  code += concat(kernel_head, launch_bounds(spec.form), place_for_cluster, " void ", spec.symbol,
                 "(\n    const __kiln_tile __tile, const unsigned char* __restrict__ __spill, "
                 "unsigned char* __restrict__ __work,\n    const __kiln_in_place __kiln_entry_params __params");
  if (spec.uses_workspace()) return code + workspace_body(spec, spaces);
  std::string pointers;
  for (std::size_t i = 0; i < spec.pointer_types.size(); ++i) {
    code += concat(",\n    ", spec.pointer_types[i], " __pointer", i);
    pointers += concat(", __pointer", i);
  }
  code += concat(") {\n", positions(spec.form.rank), spec.debug ? "  __kiln_note_tile(__tile, __tile.__extent);\n" : "",
                 "  __kiln_call(", spaces, pointers);
  for (int axis = 0; axis < spec.form.rank; ++axis) code += concat(", __tile.__begin[", axis, "] + __p", axis);
  return code + ");\n}\n";
}

std::string write_debug_prelude(const backend::EntrySpec& spec) {
  return concat("#define check __kiln_report\n", device_prelude(),
                "#undef check\nconstexpr int __kiln_rank = ", spec.form.rank,
                ";\nconstexpr bool __kiln_loops = ", spec.uses_workspace() ? "true" : "false", ";\n", position_text);
}

}  // namespace kiln::cuda
