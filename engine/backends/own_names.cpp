#include "engine/backends/own_names.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/support/text.hpp"

namespace kiln::backend {
namespace {

/// How NVRTC and Clang say that a name has two meanings.
constexpr std::array clash_phrases{"already been de",        "conflict",           "declaration is incompatible",
                                   "is ambiguous",           "is not a type name", "matches the required type",
                                   "more than one instance", "must use",           "previously",
                                   "redeclaration",          "redefinition"};

/// The name that an error quotes first, as `min` in `function "T std::min(T, T)" has already been defined`.
[[nodiscard]] std::string_view subject_of(std::string_view error) {
  error.remove_prefix(std::min(error.find_first_of("\"'"), error.size() - 1) + 1);
  error = error.substr(0, error.find_first_of("\"'("));
  return error.substr(error.find_last_of(" :*&") + 1);
}

}  // namespace

OwnNames::OwnNames(std::span<const std::string> options) {
  for (const std::string& option : options) {
    for (const std::string_view flag : {"-D", "--define-macro="}) {
      if (!option.starts_with(flag)) continue;
      const std::string_view definition = std::string_view(option).substr(flag.size());
      names_.emplace(definition.substr(0, definition.find_first_of("=(")));
    }
  }
}

bool OwnNames::learn(std::string& log, const Set& offered, const Set& suspects) {
  constexpr std::string_view lead = " error: ";
  const std::size_t known = names_.size();
  std::size_t errors = 0;
  for (std::size_t at = log.find(lead); at != npos; at = log.find(lead, at + 1), ++errors) {
    const std::string_view error = std::string_view(log).substr(at, log.find('\n', at) - at);
    const auto says = [&](std::string_view phrase) { return error.find(phrase) != npos; };
    if (std::ranges::any_of(clash_phrases, says) && offered.contains(subject_of(error)))
      names_.emplace(subject_of(error));
  }
  // A failure that follows the parsing, such as the assembler's, shows that the names are right.
  if (log.find(lead) == npos) return false;
  if (!tried_suspects_ && errors < fewest_errors_) {
    fewest_errors_ = errors;
    best_log_ = log;
  }
  if (names_.size() == known && !std::exchange(tried_suspects_, true)) names_.insert(suspects.begin(), suspects.end());
  if (names_.size() != known) return true;
  log = best_log_;
  return false;
}

}  // namespace kiln::backend
