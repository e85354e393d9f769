#include "engine/codegen/restrict.hpp"

#include <algorithm>

#include "engine/backends/limits.hpp"
#include "engine/codegen/entry_declarations.hpp"
#include "engine/codegen/leaf_source.hpp"
#include "engine/codegen/source_tokens.hpp"
#include "engine/layout/private_arrays.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

/// The word that makes the parameter itself `__restrict__`, as opposed to what it points or refers to. It may be empty.
[[nodiscard]] std::string own_qualifier(std::string_view parameter, const Spellings& spellings) {
  parameter = parameter.substr(0, parameter.find('='));
  parameter.remove_prefix(parameter.find_last_of("*>") + 1);
  if (parameter.find_first_of("&[") < parameter.find(')')) return "";
  const auto found =
      std::ranges::find_if(spellings, [&](const std::string& word) { return has_word(parameter, word); });
  return found != spellings.end() ? *found : "";
}

/// Whether each value of the call goes to the parameter at its own position in the text. A macro may hide several
/// parameters, a pack stands for any number, and an `#if` may drop some.
[[nodiscard]] bool lines_up(const EntryDeclaration& declaration, std::size_t values) {
  const std::vector<std::string>& parameters = declaration.parameters;
  const auto has_default = [](std::string_view each) { return each.find('=') != npos; };
  const auto is_variable = [](std::string_view each) { return each.find('#') != npos || each.find("...") != npos; };
  const auto may_be_macro = [](std::string_view each) { return each.find_first_of(" *&") >= each.find('('); };
  if (parameters.size() < values || std::ranges::any_of(parameters, is_variable)) return false;
  if (std::ranges::none_of(parameters, has_default)) return parameters.size() == values;
  return std::ranges::none_of(parameters, may_be_macro);
}

/// A macro is left to the preprocessor, since an `#if` may define it as nothing.
[[nodiscard]] std::string pointer_type(const std::string& qualifier) {
  if (qualifier.empty() || qualifier.starts_with("__restrict")) return concat("void* ", qualifier);
  return concat("void*\n#ifdef ", qualifier, "\n", qualifier, "\n#endif\n");
}

}  // namespace

std::vector<std::size_t> pointer_arguments(const VariantSpec& spec, const layout::Layout& layout) {
  // A thread of such a launch may run several iterations, and `__restrict__` holds only within one.
  if (spec.form.arena || spec.form.reductions != 0 || layout::private_use_of(spec.shape).any) return {};
  std::vector<std::size_t> positions;
  const std::vector<layout::Slot>& arguments = layout.root().children;
  for (std::size_t i = 0; i < arguments.size() && positions.size() < backend::max_pointer_params; ++i) {
    const layout::Shape::Kind kind = arguments[i].shape->kind;
    const bool is_address = kind == layout::Shape::Kind::pointer || kind == layout::Shape::Kind::span;
    if (is_address && arguments[i].space == Space::param) positions.push_back(i);
  }
  const std::size_t bytes = layout.total_param_bytes() + positions.size() * sizeof(void*);
  if (bytes > spec.param_limit_under(backend::old_param_space_bytes)) positions.clear();
  return positions;
}

std::vector<std::string> restricted_pointer_types(const CompileRequest& request,
                                                  std::span<const std::size_t> arguments) {
  if (arguments.empty()) return {};
  const source::KernelText& text = request.kernel().text();
  // This option of NVRTC's makes every pointer parameter of a launched function `__restrict__`.
  if (std::ranges::any_of(text.options, [](const std::string& option) { return option.ends_with("-restrict"); }))
    return std::vector(arguments.size(), pointer_type("__restrict__"));

  const Spellings spellings = spellings_of({"__restrict__", "__restrict"},
                                           macro_definitions(text.defines) + text.source, request.headers().files());
  // The text doesn't show which declaration the call picks, so all must agree. A statement that calls has no head.
  std::vector<EntryDeclaration> declared = entry_declarations(request);
  std::erase_if(declared, [](const EntryDeclaration& each) { return each.head.find_first_not_of(" \t\n") == npos; });
  const auto rank = static_cast<std::size_t>(request.spec().form.rank);
  const auto fits = [&](const auto& each) { return lines_up(each, rank + request.spec().shape.children.size()); };
  if (declared.empty() || !std::ranges::all_of(declared, fits)) return {};

  std::vector<std::string> types;
  bool any = false;
  for (const std::size_t argument : arguments) {
    const auto qualifier_in = [&](const EntryDeclaration& each) {
      return own_qualifier(each.parameters[rank + argument], spellings);
    };
    const std::string qualifier = qualifier_in(declared.front());
    const bool agreed =
        std::ranges::all_of(declared, [&](const auto& each) { return qualifier_in(each) == qualifier; });
    any |= agreed && !qualifier.empty();
    types.push_back(pointer_type(agreed ? qualifier : ""));
  }
  return any ? types : std::vector<std::string>();
}

}  // namespace kiln::codegen
