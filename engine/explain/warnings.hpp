#pragma once

#include <set>
#include <string_view>

#include "cache/digest.hpp"
#include "engine/codegen/compile_request.hpp"
#include "engine/support/log.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::explain {

/// Passes on what compilers say, and remembers it so that a source's other variants don't repeat it. Any thread may
/// use it.
class Warnings {
 public:
  /// Logs the new messages in an artifact's `output`. Unless it was just `compiled`, only those that mean a wrong
  /// result.
  void report(std::string_view output, bool compiled, const codegen::CompileRequest& request, const Log& log);

 private:
  [[nodiscard]] bool is_new(const cache::Digest& message);

  Mutex mutex_;
  std::set<cache::Digest> reported_;
};

}  // namespace kiln::explain
