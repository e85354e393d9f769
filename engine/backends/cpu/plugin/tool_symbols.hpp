#pragma once

#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <memory>

namespace kiln::cpu {

/// Tells debuggers and perf of the one object that a layer goes on to link. Drop it before that code is freed.
class ToolSymbols {
 public:
  explicit ToolSymbols(llvm::orc::ObjectLinkingLayer& layer);
  ToolSymbols(const ToolSymbols&) = delete;
  ToolSymbols& operator=(const ToolSymbols&) = delete;
  ~ToolSymbols();

 private:
  class Registrar;
  Registrar* registrar_;  ///< The layer's.
};

}  // namespace kiln::cpu
