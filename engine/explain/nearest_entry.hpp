#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/compile/manifest.hpp"

namespace kiln::explain {

/// Finds, among the entries that it is shown, the one that differs least from what a launch wants.
class NearestEntry {
 public:
  /// Without a `compiler`, any compiler's result would serve. The recipe must outlive this.
  NearestEntry(const codegen::CompileRequest& wanted, std::string target, std::optional<std::string> compiler);

  /// Throws Error if the entry's recipe can't be read.
  void consider(const compile::Manifest& entry);
  [[nodiscard]] bool has_any() const { return !nearest_.empty(); }
  /// Says what differs, a line for each difference.
  [[nodiscard]] std::string explain() const;

 private:
  using Differences = std::vector<std::string>;

  void compare_headers(const compile::Manifest& entry, Differences& found) const;
  void compare_paths(const compile::Manifest& entry, const codegen::DecodedRequest& request, Differences& found) const;
  void compare_results(const compile::Manifest& entry, Differences& found) const;

  const codegen::CompileRequest& wanted_;
  std::string target_;
  std::optional<std::string> compiler_;
  Differences nearest_;
  bool nearest_has_other_source_ = true;
};

}  // namespace kiln::explain
