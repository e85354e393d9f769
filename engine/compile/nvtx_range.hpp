#pragma once

#include <string>

namespace kiln::compile {

/// Shows its lifetime to profilers, as an NVTX range in the domain "kiln". Without the toolkit's NVTX it does nothing.
class CompileRange {
 public:
  explicit CompileRange(const std::string& name);
  CompileRange(const CompileRange&) = delete;
  CompileRange& operator=(const CompileRange&) = delete;
  ~CompileRange();
};

}  // namespace kiln::compile
