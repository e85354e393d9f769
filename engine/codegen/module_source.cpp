#include "engine/codegen/module_source.hpp"

#include <cctype>

#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/line_info.hpp"
#include "engine/codegen/parameter_check.hpp"
#include "engine/layout/private_arrays.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

constexpr std::string_view common_prelude =
#include "embedded/prelude.hpp.inc"
    ;
constexpr std::string_view array_prelude =
#include "embedded/arrays.hpp.inc"
    ;
constexpr std::string_view message_prelude =
#include "embedded/message.hpp.inc"
    ;
constexpr std::string_view bounds_prelude =
#include "embedded/bounds.hpp.inc"
    ;

}  // namespace

backend::EntrySpec entry_spec(const source::KernelText& text, const VariantSpec& spec, const layout::Layout& layout) {
  std::string symbol = "__kiln_entry_";
  for (const char c : text.entry) symbol += c > 0 && std::isalnum(c) != 0 ? c : '_';
  return {symbol,
          spec.form,
          layout.bytes(Space::param),
          layout.bytes(Space::constant),
          layout::private_use_of(spec.shape),
          spec.debug_level == DebugLevel::debug};
}

std::string preludes(const backend::Compiler& compiler, const Mirrors& mirrors, const backend::EntrySpec& entry) {
  const std::string marker = line_marker("kiln-prelude");
  const std::string start = entry.debug
                                ? concat(marker, message_prelude, compiler.debug_prelude(entry), marker, bounds_prelude)
                                : std::string(compiler.prelude());
  return concat(start, marker, common_prelude, mirrors.has_arrays ? array_prelude : "");
}

std::string variant_source(const CompileRequest& request, const backend::Compiler& compiler, const Mirrors& mirrors,
                           const backend::EntrySpec& entry) {
  std::string source = line_marker("the kernel's defines");
  for (const Define& define : request.kernel().text().defines)
    source += concat("#define ", define.name, " ", define.value, "\n");
  source += concat(line_marker(generated_file), mirrors.enums);
  for (const auto& [path, text] : mirrors.preambles) {
    source += concat(line_marker("preamble of " + path), request.resolved_preamble(text));
  }
  const std::string file = named_file(request);
  return concat(source, line_marker(generated_file), mirrors.definitions,
                line_marker(file.empty() ? kernel_file_name : file), request.kernel().resolved(),
                parameter_check(request, mirrors), mirrors.call(entry.form.reductions != 0),
                compiler.entry_point(entry));
}

}  // namespace kiln::codegen
