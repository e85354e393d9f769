#pragma once

#include <cstddef>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace kiln::backend {

/// The names that a source declares itself, though a prelude offers them too, as with `typedef long long int64_t;`.
/// Only a compiler can tell, so they are learnt from failed compiles, and the prelude then leaves them out.
class OwnNames {
 public:
  using Set = std::set<std::string, std::less<>>;

  /// Starts with the macros that the compiler's options define, since those come before the prelude.
  explicit OwnNames(std::span<const std::string> options);

  [[nodiscard]] bool contains(std::string_view name) const { return names_.contains(name); }

  /// Adds those of the `offered` names that clash in the log of a failed compile. If none does, it adds the `suspects`,
  /// but only once. Returns true if the source is to be compiled again. Otherwise `log` becomes that of the try with
  /// the fewest errors, since those are the source's own.
  [[nodiscard]] bool learn(std::string& log, const Set& offered, const Set& suspects = {});

 private:
  Set names_;
  std::string best_log_;
  std::size_t fewest_errors_ = std::numeric_limits<std::size_t>::max();
  bool tried_suspects_ = false;
};

}  // namespace kiln::backend
