#include "engine/codegen/parameter_check.hpp"

#include "engine/codegen/leaf_source.hpp"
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

}  // namespace

std::string parameter_check(const CompileRequest& request, const Mirrors& mirrors) {
  if (request.spec().form.rank != 0) return "";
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
  // Parameters that are left over may have defaults.
  if (count != 0) {
    checks += assertion(concat("sizeof...(__kiln_Rest) == 0 || requires { ::", entry, "(", values, "); }"),
                        given + " has more parameters");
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
