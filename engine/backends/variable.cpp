#include "engine/backends/variable.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "engine/support/text.hpp"

namespace kiln::backend {
namespace {

constexpr std::string_view generated_prefix = "__kiln_";

/// Returns the end of the name that starts at `at`, with its template arguments.
[[nodiscard]] std::size_t end_of_name(std::string_view text, std::size_t at) {
  at = std::min(text.find_first_of(":<>(),*&[ ", at), text.size());
  if (!text.substr(at).starts_with('<')) return at;
  for (int depth = 0; at < text.size();) {
    const char c = text[at++];
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (depth == 0) break;
  }
  return at;
}

/// The host type of the mirror whose name starts the text, or nothing if no mirror's does.
[[nodiscard]] std::string_view host_type_of(std::string_view text, std::span<const std::string> host_types) {
  constexpr std::string_view prefix = "__kiln_mirror";
  std::size_t number = host_types.size();
  if (text.starts_with(prefix)) std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  return number < host_types.size() ? host_types[number] : std::string_view();
}

[[nodiscard]] std::string name_in_every_variant(std::string_view symbol, std::span<const std::string> host_types) {
  if (symbol.starts_with('$')) return "$";  // String literals are numbered.
  std::string name = demangled(symbol);
  // NVRTC puts what has internal linkage in a namespace that it names after the module.
  for (const std::string_view prefix : {generated_prefix, std::string_view("_INTERNAL_")}) {
    for (std::size_t at = name.find(prefix); at != npos; at = name.find(prefix, at))
      name.replace(at, end_of_name(name, at) - at,
                   concat('?', host_type_of(std::string_view(name).substr(at), host_types)));
  }
  std::erase(name, ' ');
  // Only a number at the end of the symbol tells two statics of one function and name apart.
  const std::size_t tail = symbol.find_last_not_of("_0123456789") + 1;
  return symbol.starts_with("_ZZ") ? concat(name, symbol.substr(tail)) : name;
}

}  // namespace

std::string demangled(std::string_view symbol) {
  std::string mangled(symbol);
  if (!symbol.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr),
                                                    &std::free);
  return text ? text.get() : mangled;
}

bool is_generated(std::string_view symbol) {
  constexpr std::array<std::string_view, 6> prefixes{"$", "_ZT", "__const", "__cudart_", "__unnamed", "llvm."};
  if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return symbol.starts_with(prefix); })) return true;
  // The methods of a mirror are the user's code, and so are their statics.
  if (symbol.starts_with("_ZZ") || symbol.starts_with("_ZGVZ")) return false;
  std::string name = demangled(symbol);
  if (name.starts_with("_INTERNAL_")) name.erase(0, end_of_name(name, 0) + 2);
  return name.starts_with(generated_prefix) || name.starts_with("kiln::");
}

std::string VariableKeys::next(std::string_view symbol, std::string_view contents) {
  const std::string key = concat(name_in_every_variant(symbol, host_types_), ' ', contents);
  return concat(key, ' ', counts_[key]++);
}

}  // namespace kiln::backend
