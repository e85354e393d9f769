#include "engine/backends/cpu/plugin/linked_sources.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <array>
#include <memory>

namespace kiln::cpu {
namespace {

/// Each source has the prelude. This makes one of all the copies of its functions and its thread-local variables.
void share_prelude(llvm::Module& module, bool is_kernel) {
  constexpr std::array<llvm::StringRef, 4> positions{"threadIdx", "blockIdx", "blockDim", "gridDim"};
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration() || (object.hasLocalLinkage() ? !object.isThreadLocal() : is_kernel)) continue;
    const std::string name = llvm::demangle(object.getName());
    if (name.starts_with("__kiln_") || (object.isThreadLocal() && llvm::is_contained(positions, name)))
      object.setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
  }
}

[[nodiscard]] bool is_only_definition(const llvm::GlobalValue* value) {
  return value != nullptr && value->isStrongDefinitionForLinker() && value->hasExternalLinkage();
}

}  // namespace

void merge_sources(llvm::Module& module, std::span<const LinkedSource> sources) {
  if (sources.empty()) return;
  share_prelude(module, true);
  llvm::LLVMContext& context = module.getContext();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::unique_ptr<llvm::Module> part =
        llvm::cantFail(llvm::parseBitcodeFile({sources[i].bitcode, sources[i].name}, context));
    share_prelude(*part, false);
    for (llvm::GlobalValue& value : part->global_values()) {
      if (is_only_definition(&value) && is_only_definition(module.getNamedValue(value.getName()))) {
        return context.emitError("'" + llvm::demangle(value.getName()) + "' is defined a second time in " +
                                 sources[i].name + ": define it in one source, or make it inline or static");
      }
      // The linker would rename a static variable only in the variants where another source has one of that name.
      if (value.hasInternalLinkage() && llvm::isa<llvm::GlobalVariable>(value))
        value.setName(value.getName() + ".in" + std::to_string(i));
    }
    if (llvm::Linker::linkModules(module, std::move(part))) return context.emitError("can't link " + sources[i].name);
  }
}

}  // namespace kiln::cpu
