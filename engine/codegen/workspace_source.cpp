#include "engine/codegen/workspace_source.hpp"

#include <algorithm>

#include "engine/codegen/leaf_source.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

constexpr std::string_view lending_types =
#include "embedded/workspace_abi.hpp.inc"
// This uses the types above, so clang-format must not sort it before them.
#include "embedded/totals.hpp.inc"
    ;
constexpr std::string_view private_prelude =
#include "embedded/private_arrays.hpp.inc"
    ;
constexpr int largest_block = 1024;

/// Whether the code has `local<` or `Local<`. Another entry of the source may be the one that uses it.
[[nodiscard]] bool names_local(std::string_view text) {
  if (text.find("ocal") == npos) return false;
  const std::string code = source::code_mask(text);
  for (std::size_t at = 0, end = 0; at < code.size(); at = end + 1) {
    end = source::word_end(code, at);
    const std::string_view word = std::string_view(code).substr(at, end - at);
    if (word != "local" && word != "Local") continue;
    const std::size_t next = code.find_first_not_of(" \t\n\\", end);
    if (next != npos && code[next] == '<') return true;
  }
  return false;
}

}  // namespace

std::string workspace_preludes(const backend::Compiler& compiler, const backend::EntrySpec& entry,
                               std::string_view source, std::span<const backend::SourceFile> headers) {
  const bool arrays = entry.private_arrays.any || entry.form.arena || names_local(source) ||
                      std::ranges::any_of(headers, names_local, &backend::SourceFile::text);
  if (!arrays && !entry.uses_workspace()) return "";
  const auto fact = [](std::string_view name, bool holds) {
    return concat("constexpr bool __kiln_", name, " = ", holds ? "true" : "false", ";\n");
  };
  const backend::LaunchForm& form = entry.form;
  return concat(line_marker("kiln-prelude"), fact("is_grid", entry.uses_workspace() && form.rank == 0),
                fact("has_arena", form.arena), fact("has_listed", entry.private_arrays.listed),
                fact("is_ambient", form.arena || entry.private_arrays.listed),
                "constexpr int __kiln_max_threads = ", form.max_threads != 0 ? form.max_threads : largest_block, ";\n",
                lending_types, compiler.workspace_prelude(), arrays ? private_prelude : "");
}

}  // namespace kiln::codegen
