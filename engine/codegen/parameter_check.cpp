#include "engine/codegen/parameter_check.hpp"

#include <algorithm>
#include <array>

#include "engine/codegen/entry_declarations.hpp"
#include "engine/codegen/leaf_source.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {
namespace {

// This text follows the user's macros, so every name in it is a reserved one.
constexpr std::string_view parameter_traits = R"(
template <class... __kiln_P> struct __kiln_parameters {};
template <class __kiln_R, class... __kiln_P>
__kiln_parameters<__kiln_P...> __kiln_parameters_of(int, __kiln_R (*)(__kiln_P...));
template <class __kiln_T> const __kiln_T& __kiln_some();
template <class __kiln_P> void __kiln_pass(__kiln_P);
template <class __kiln_T> struct __kiln_braces { __kiln_T __kiln_x; };
template <class __kiln_P, class __kiln_A>
constexpr bool __kiln_converts = requires { __kiln_pass<__kiln_P>(__kiln_some<__kiln_A>()); };
template <class __kiln_P, class __kiln_A>
constexpr bool __kiln_is_lossless = !__kiln_converts<__kiln_P, __kiln_A> || __is_class(__kiln_plain<__kiln_P>) ||
    requires { __kiln_braces<__kiln_plain<__kiln_P>>{__kiln_some<__kiln_A>()}; };
)";

[[nodiscard]] std::string describe_argument(const Shape& shape) {
  if (shape.is_leaf()) return layout::describe(shape);
  return shape.kind == Shape::Kind::array ? "an array of host data" : "an object";
}

[[nodiscard]] std::string_view remedy_for(const Shape& shape) {
  switch (shape.kind) {
    case Shape::Kind::scalar: return "Pass a value of the parameter's type";
    case Shape::Kind::pointer:
    case Shape::Kind::span: return "The parameter must point to that type";
    case Shape::Kind::array: return "For a pointer, upload it to a kiln::Buffer";
    default: return "For a struct of the kernel's own, use KILN_SHARED";
  }
}

// No option or pragma of the user's may make this warning an error, since such a launch has always run.
constexpr std::string_view narrowing_head = R"(
#ifdef __clang__
#pragma clang diagnostic warning "-Wdeprecated-declarations"
#else
#pragma nv_diag_warning 1215
#endif
template <class __kiln_T> const __kiln_T& __kiln_given();
template <class __kiln_T> constexpr char __kiln_kind = requires(__kiln_T __kiln_x) {
  requires !__is_class(__kiln_T) && !__is_enum(__kiln_T); ~__kiln_x; } ? 'i' : 0;
template <> constexpr char __kiln_kind<float> = 'f';
template <> constexpr char __kiln_kind<double> = 'd';
template <char __kiln_K, class> struct __kiln_only {
  template <class __kiln_T> requires (__kiln_kind<__kiln_plain<__kiln_T>> == __kiln_K) operator __kiln_T() const;
};
)";

/// The first word of a parameter's type.
[[nodiscard]] std::string_view type_in(std::string_view parameter) {
  if (parameter.starts_with("const ")) parameter.remove_prefix(parameter.find(' ') + 1);
  return parameter.substr(0, source::word_end(parameter, 0));
}

/// Whether the word is "float" or "double", or an alias or a macro that is plainly spelled as one of them.
[[nodiscard]] bool names_floating(std::string_view word, const CompileRequest& request) {
  const source::KernelText& kernel = request.kernel().text();
  return std::ranges::any_of(std::array<std::string_view, 2>{"float", "double"}, [&](std::string_view type) {
    const auto is_macro = [&](const Define& define) { return define.name == word && define.value == type; };
    const auto has_alias = [&](std::string_view text) {
      return text.find(concat("using ", word, " = ", type, ';')) != npos ||
             text.find(concat("typedef ", type, ' ', word, ';')) != npos;
    };
    return word == type || std::ranges::any_of(kernel.defines, is_macro) || has_alias(kernel.source) ||
           std::ranges::any_of(request.headers().files(), has_alias, &source::SourceFile::text);
  });
}

[[nodiscard]] bool is_template_parameter(std::string_view word, std::string_view head) {
  for (std::size_t at = head.find("template"); at < head.size(); at = std::max(at + 1, source::word_end(head, at))) {
    const std::size_t end = source::word_end(head, at);
    const std::size_t next = head.find_first_not_of(" \t\n", end);
    if (head.substr(at, end - at) == word && next != npos && next == head.find_first_of(",>=", end)) return true;
  }
  return false;
}

/// False if the text shows that the parameter is floating, so that most kernels pay nothing for the check. Also false
/// if the call may deduce it, which the check can't.
[[nodiscard]] bool may_be_integer(const std::vector<EntryDeclaration>& declared, std::size_t position,
                                  const CompileRequest& request) {
  const bool is_explicit = declared.size() == 1 && request.kernel().text().entry.ends_with('>');
  bool all_floating = !declared.empty();
  for (const EntryDeclaration& each : declared) {
    const std::size_t last = each.parameters.size() - 1;
    const std::string_view parameter =
        each.parameters.empty() ? "" : std::string_view(each.parameters[std::min(position, last)]);
    const std::string_view type = type_in(parameter);
    const bool reaches = position <= last || parameter.find("...") != npos;
    const bool deduced = has_word(parameter, "auto") || (!is_explicit && is_template_parameter(type, each.head));
    if (reaches && deduced) return false;
    all_floating &= position <= last && names_floating(type, request);
  }
  return !all_floating;
}

/// NVRTC has no warning of its own for this, so the call is tried with values that convert only to an integer, a float
/// or a double. They are in braces, which deduce nothing, so no template is instantiated with other types than the
/// call's.
[[nodiscard]] std::string narrowing_check(const CompileRequest& request, const Mirrors& mirrors) {
  const std::vector<Shape>& arguments = request.spec().shape.children;
  const auto is_floating = [](const Shape& shape) {
    return shape.kind == Shape::Kind::scalar &&
           (shape.type.scalar == layout::Scalar::float_ || shape.type.scalar == layout::Scalar::double_);
  };
  if (std::ranges::none_of(arguments, is_floating)) return "";
  const std::vector<EntryDeclaration> declared = entry_declarations(request);
  const auto rank = static_cast<std::size_t>(request.spec().form.rank);
  std::vector<std::string> given(rank, "__kiln_x");
  for (const std::string& type : mirrors.argument_types) given.push_back(concat("__kiln_given<", type, ">()"));
  std::string warnings;
  std::string checks;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_floating(arguments[i]) || !may_be_integer(declared, rank + i, request)) continue;
    const auto takes = [&](char kind) {
      std::vector<std::string> values = given;
      // The value's type must be dependent, or NVRTC reports a mismatch when it first reads the template.
      values[rank + i] = concat("{__kiln_only<'", kind, "', __kiln_T>()}");
      return concat("requires { ::", request.kernel().text().entry, '(', join(values, ", "), "); }");
    };
    warnings += concat("template <class __kiln_T> __attribute__((__deprecated__)) void ", narrowing_prefix, i,
                       "(__kiln_T) {}\n");
    checks += concat("  if constexpr (", takes('i'), ")\n    if constexpr (!", takes('f'), " && !", takes('d'),
                     ")\n      ", narrowing_prefix, i, "(__kiln_x);\n");
  }
  if (checks.empty()) return "";
  return concat(line_marker(generated_file), narrowing_head, warnings,
                "template <class __kiln_T> auto __kiln_call_checked(__kiln_T __kiln_x) {\n", checks,
                "}\nusing __kiln_checked = decltype(__kiln_call_checked(0L));\n");
}

}  // namespace

std::string parameter_check(const CompileRequest& request, const Mirrors& mirrors) {
  if (request.spec().form.rank != 0) return narrowing_check(request, mirrors);
  const std::string& entry = request.kernel().text().entry;
  const std::size_t count = mirrors.argument_types.size();
  std::string head;
  std::string parameters;
  std::string checks;
  std::string values;
  for (std::size_t i = 0; i < count; ++i) {
    const Shape& shape = request.spec().shape.children[i];
    const std::string types = concat("<__kiln_P", i, ", ", mirrors.argument_types[i], ">");
    const std::string fact =
        concat("argument ", i + 1, " is ", describe_argument(shape), ", which parameter ", i + 1, " of ", entry);
    head += concat("class __kiln_P", i, ", ");
    parameters += concat("__kiln_P", i, ", ");
    values += concat(i == 0 ? "" : ", ", "__kiln_some<__kiln_P", i, ">()");
    checks += assertion("__kiln_converts" + types, concat(fact, " does not take. ", remedy_for(shape)));
    checks += assertion("__kiln_is_lossless" + types, concat(fact, " would narrow. ", remedy_for(shape)));
  }
  const std::string given = concat("the launch gives ", layout::describe(request.spec().shape), ", but ", entry);
  // Parameters that are left over may have defaults. This goes first, since a compiler stops after some errors.
  if (count != 0) {
    checks.insert(0, assertion(concat("sizeof...(__kiln_Rest) == 0 || requires { ::", entry, "(", values, "); }"),
                               given + " has more parameters"));
  }
  return concat(line_marker(generated_file), parameter_traits, "template <class __kiln_List> struct __kiln_check {\n",
                assertion("sizeof(__kiln_List) == 0", given + " has fewer parameters"), "};\ntemplate <", head,
                "class... __kiln_Rest> struct __kiln_check<__kiln_parameters<", parameters, "__kiln_Rest...>> {\n",
                checks,
                "};\ntemplate <class __kiln_T> auto __kiln_call_checked(__kiln_T __kiln_x) {\n"
                "  if constexpr (requires { __kiln_parameters_of(__kiln_x, &::",
                entry,
                "); })\n"
                "    return sizeof(__kiln_check<decltype(__kiln_parameters_of(__kiln_x, &::",
                entry,
                "))>) != 0;\n"
                "  else return true;\n}\nusing __kiln_checked = decltype(__kiln_call_checked(0));\n");
}

}  // namespace kiln::codegen
