#pragma once

#include <string>

namespace llvm {
class PassBuilder;
}

namespace kiln::cpu {

/// What kiln's passes are told about a module, and what they find.
struct PassState {
  std::string entry;
  bool inexact = false;
  bool vectorize = true;

  bool reads_worker = false;
  bool has_writable_globals = false;
};

/// Adds kiln's steps to Clang's pipeline. The state must outlive the pipeline's run.
void add_passes(llvm::PassBuilder& builder, PassState& state);

}  // namespace kiln::cpu
