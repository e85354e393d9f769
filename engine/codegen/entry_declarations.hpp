#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/codegen/compile_request.hpp"

namespace kiln::codegen {

/// A place where the user's text has the entry's name and then a list in parentheses. Macros aren't expanded, so this
/// serves only to word a message, to spare a check or to find a qualifier, never to refuse a kernel.
struct EntryDeclaration {
  std::string file;  ///< As the compiler calls it.
  std::size_t line = 0;
  std::string head;  ///< What precedes the name, such as "template <class T> void".
  std::vector<std::string> parameters;
};

/// Looks in the kernel's source and its headers.
[[nodiscard]] std::vector<EntryDeclaration> entry_declarations(const CompileRequest& request);
/// Splits a list that starts with "(" at its own commas. The text must have no comments or literals.
[[nodiscard]] std::vector<std::string> parameters_in(std::string_view list);
/// Whether the text has this identifier, and not just as a part of a longer one.
[[nodiscard]] bool has_word(std::string_view text, std::string_view word);

}  // namespace kiln::codegen
