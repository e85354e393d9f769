#include "engine/build/module_source.hpp"

#include <cctype>

#include "engine/build/parameter_check.hpp"
#include "engine/closure/leaf_source.hpp"
#include "engine/closure/private_arrays.hpp"
#include "engine/support/text.hpp"

namespace kiln::build {
namespace {

using closure::line_marker;

constexpr std::string_view common_prelude =
#include "embedded/prelude.hpp.inc"
    ;
constexpr std::string_view array_prelude =
#include "embedded/arrays.hpp.inc"
    ;

}  // namespace

backend::EntrySpec entry_spec(const KernelText& text, const VariantSpec& spec, const closure::Layout& layout) {
  std::string symbol = "__kiln_entry_";
  for (const char c : text.entry) symbol += c > 0 && std::isalnum(c) != 0 ? c : '_';
  return {symbol, spec.form, layout.bytes(Space::param), layout.bytes(Space::constant),
          closure::private_use_of(spec.shape)};
}

std::string preludes(const backend::Compiler& compiler, const closure::Mirrors& mirrors) {
  return concat(compiler.prelude(), line_marker("kiln-prelude"), common_prelude,
                mirrors.has_arrays ? array_prelude : "");
}

std::string variant_source(const Recipe& recipe, const backend::Compiler& compiler, const closure::Mirrors& mirrors,
                           const backend::EntrySpec& entry) {
  std::string source = line_marker("the kernel's defines");
  for (const Define& define : recipe.kernel().text().defines)
    source += concat("#define ", define.name, " ", define.value, "\n");
  source += concat(line_marker(closure::generated_file), mirrors.enums);
  for (const auto& [path, text] : mirrors.preambles) {
    source += concat(line_marker("preamble of " + path), recipe.resolved_preamble(text));
  }
  return concat(source, line_marker(closure::generated_file), mirrors.definitions, line_marker(kernel_file_name),
                recipe.kernel().resolved(), parameter_check(recipe, mirrors), mirrors.call(entry.form.reductions != 0),
                compiler.entry_point(entry));
}

}  // namespace kiln::build
