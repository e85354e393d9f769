#pragma once

#include <span>
#include <string>

namespace llvm {
class Module;
}

namespace kiln::cpu {

/// A source that the kernel is linked with, compiled and not yet optimised.
struct LinkedSource {
  std::string name;
  std::string bitcode;
};

/// Merges the sources into the kernel's module. A symbol that two of them define is an error of the compile.
void merge_sources(llvm::Module& module, std::span<const LinkedSource> sources);

}  // namespace kiln::cpu
