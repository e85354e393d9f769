#include "engine/backends/cpu/plugin/variables.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MD5.h>

#include <map>
#include <string>

namespace kiln::cpu {
namespace {

using KeysByVariable = std::map<const llvm::Value*, std::string>;

/// Leaves out the names of types and of other globals, which are numbered differently in each variant.
void hash_value(const llvm::Constant& value, llvm::MD5& hash) {
  hash.update(",");
  if (const auto* data = llvm::dyn_cast<llvm::ConstantDataSequential>(&value)) {
    hash.update(data->getRawDataValues());
  } else if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value)) {
    hash.update(llvm::toString(integer->getValue(), 16, false));
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
    hash.update(llvm::toString(real->getValueAPF().bitcastToAPInt(), 16, false));
  } else if (!llvm::isa<llvm::GlobalValue>(value)) {
    for (const llvm::Use& part : value.operands()) hash_value(*llvm::cast<llvm::Constant>(part.get()), hash);
  }
}

[[nodiscard]] std::string contents_of(const llvm::GlobalVariable& variable) {
  const llvm::Module& module = *variable.getParent();
  // A guard must be new whenever the variable that it guards is.
  if (llvm::StringRef name = variable.getName(); name.consume_front("_ZGV")) {
    const llvm::GlobalVariable* const guarded = module.getNamedGlobal(("_Z" + name).str());
    if (guarded != nullptr && guarded->hasInitializer()) return contents_of(*guarded);
  }
  llvm::MD5 hash;
  hash.update(std::to_string(module.getDataLayout().getTypeAllocSize(variable.getValueType()).getFixedValue()));
  hash_value(*variable.getInitializer(), hash);
  return hash.final().digest().str().str();
}

[[nodiscard]] bool is_users_variable(const llvm::GlobalVariable& variable) {
  return !variable.isDeclarationForLinker() && !variable.isConstant() && !variable.isThreadLocal() &&
         !variable.hasPrivateLinkage() && !backend::is_generated(variable.getName());
}

/// Identifies an initialiser by the variables that it names, since its own name is only a number.
[[nodiscard]] std::string keys_named_in(const llvm::Function& function, const KeysByVariable& keys) {
  std::string named;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const llvm::Use& operand : instruction.operands()) {
      if (const auto key = keys.find(llvm::getUnderlyingObject(operand.get())); key != keys.end()) named += key->second;
    }
  }
  return named;
}

/// Replaces the function with one that calls it unless a flag is set, and returns the flag.
[[nodiscard]] llvm::GlobalVariable& run_only_once(llvm::Function& function) {
  llvm::Module& module = *function.getParent();
  llvm::LLVMContext& context = module.getContext();
  llvm::IRBuilder<> builder(context);
  auto& flag = *llvm::cast<llvm::GlobalVariable>(
      module.getOrInsertGlobal(("ran." + function.getName()).str(), builder.getInt8Ty()));
  flag.setInitializer(builder.getInt8(0));
  auto* const once =
      llvm::Function::Create(function.getFunctionType(), llvm::Function::InternalLinkage, "once", module);
  function.replaceAllUsesWith(once);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", once));
  auto* const run = llvm::BasicBlock::Create(context, "", once);
  auto* const done = llvm::BasicBlock::Create(context, "", once);
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(builder.getInt8Ty(), &flag)), run, done);
  builder.SetInsertPoint(run);
  builder.CreateStore(builder.getInt8(1), &flag);
  builder.CreateCall(&function);
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return flag;
}

}  // namespace

std::vector<backend::Variable> make_variables_replaceable(llvm::Module& module, backend::VariableKeys next_keys) {
  std::vector<backend::Variable> variables;
  const auto add = [&](llvm::GlobalVariable& variable, std::string key) {
    variable.setLinkage(llvm::GlobalValue::LinkOnceAnyLinkage);
    variable.setVisibility(llvm::GlobalValue::DefaultVisibility);
    variable.setDSOLocal(false);
    // With a section of its own, a definition that is replaced takes no memory.
    variable.setComdat(module.getOrInsertComdat(variable.getName()));
    variables.push_back({variable.getName().str(), std::move(key)});
  };
  KeysByVariable keys;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (is_users_variable(variable))
      add(variable, keys[&variable] = next_keys.next(variable.getName(), contents_of(variable)));
  }
  for (llvm::Function& function : module) {
    if (!function.getName().starts_with("__cxx_global_var_init")) continue;
    if (const std::string named = keys_named_in(function, keys); !named.empty())
      add(run_only_once(function), next_keys.next("initialiser", named));
  }
  return variables;
}

}  // namespace kiln::cpu
