#include "engine/codegen/workspace_source.hpp"

#include <algorithm>

#include "engine/codegen/leaf_source.hpp"
#include "engine/source/identifiers.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

constexpr std::string_view workspace_types =
#include "embedded/workspace_abi.hpp.inc"
// This uses the types above, so clang-format must not sort it before them.
#include "embedded/totals.hpp.inc"
    ;
constexpr std::string_view private_prelude =
#include "embedded/private_arrays.hpp.inc"
    ;

/// Whether the code has `local<` or `Local<`. It may be another function than this kernel's entry that uses it.
[[nodiscard]] bool names_local(std::string_view text) {
  if (text.find("ocal") == npos) return false;
  const source::Identifiers identifiers(text);
  return identifiers.use_of("local").template_name || identifiers.use_of("Local").template_name;
}

}  // namespace

std::string workspace_preludes(const backend::Compiler& compiler, const backend::EntrySpec& entry,
                               std::string_view source, std::span<const backend::SourceFile> headers) {
  const bool arrays = entry.private_arrays.any || entry.form.arena || names_local(source) ||
                      std::ranges::any_of(headers, names_local, &backend::SourceFile::text);
  if (!arrays && !entry.uses_workspace()) return "";
  const auto constant = [](std::string_view name, bool holds) {
    return concat("constexpr bool __kiln_", name, " = ", holds ? "true" : "false", ";\n");
  };
  const backend::LaunchForm& form = entry.form;
  return concat(line_marker("kiln-prelude"), constant("is_grid", entry.uses_workspace() && form.rank == 0),
                constant("has_arena", form.arena), constant("has_listed", entry.private_arrays.listed),
                constant("is_ambient", form.arena || entry.private_arrays.listed),
                "constexpr int __kiln_max_threads = ", form.max_threads != 0 ? form.max_threads : backend::max_block_threads,
                ";\n", workspace_types, compiler.workspace_prelude(), arrays ? private_prelude : "");
}

}  // namespace kiln::codegen
