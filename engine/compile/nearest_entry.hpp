#pragma once

#include <optional>
#include <string>

#include "engine/compile/manifest.hpp"
#include "engine/explain/shape_comparison.hpp"

namespace kiln::compile {

/// Explains a miss. Among the cache entries that it is shown, it finds the one that differs least from a request.
class NearestEntry {
 public:
  /// The request must outlive this object.
  NearestEntry(const CompileRequest& wanted, const backend::Compiler& compiler)
      : wanted_(wanted), target_(compiler.target()), compiler_(compiler.identity()) {}

  /// Throws Error if the cache entry's request can't be read.
  void consider(const Manifest& entry);
  [[nodiscard]] bool has_any() const { return !nearest_.empty(); }
  /// Says what differs, with a line for each difference.
  [[nodiscard]] std::string explain() const;

 private:
  const CompileRequest& wanted_;
  std::string target_;
  std::optional<std::string> compiler_;  ///< Absent if none is installed. Any compiler's result would then serve.
  explain::Differences nearest_;
  bool nearest_has_other_source_ = true;
};

}  // namespace kiln::compile
