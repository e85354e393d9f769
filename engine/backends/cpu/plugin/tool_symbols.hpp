#pragma once

#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

namespace kiln::cpu {

/// Tells debuggers and perf about the one object file that a layer links. Destroy this before that code is freed.
class ToolSymbols {
 public:
  explicit ToolSymbols(llvm::orc::ObjectLinkingLayer& layer);
  ToolSymbols(const ToolSymbols&) = delete;
  ToolSymbols& operator=(const ToolSymbols&) = delete;
  ~ToolSymbols();

 private:
  class Registrar;
  Registrar* registrar_;  ///< Owned by the layer.
};

}  // namespace kiln::cpu
