// Declaring all of the library would take longer than compiling a small kernel, so most of it is declared only if the
// job names it. This header, written for each job, defines __kiln_uses_NAME as a comma for every name in its code.
#include <__kiln_names>

/// Expands to `macro(name, ...)` if the job has this name, or this name followed by "f", or preceded by "make_".
#define __kiln_if(name, macro, ...) \
  __kiln_choose(__kiln_uses_##name, macro, __kiln_drop, )(name __VA_OPT__(,) __VA_ARGS__)
#define __kiln_choose(...) __kiln_third(__VA_ARGS__)
#define __kiln_third(first, second, third, ...) third
#define __kiln_keep(name, ...) __VA_ARGS__
#define __kiln_drop(...)

/// A function template that ends in an empty pack loses to any other that fits as well, be it the standard
/// library's or the user's.
template <class... Pack>
concept __kiln_none = sizeof...(Pack) == 0;
