#include "engine/backends/cpu/plugin/link.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/LEB128.h>

#include <optional>
#include <stdexcept>

#include "engine/backends/cpu/plugin/system_symbols.hpp"
#include "engine/backends/cpu/plugin/tool_symbols.hpp"

namespace kiln::cpu {
namespace {

namespace orc = llvm::orc;
using llvm::object::ObjectFile;
using llvm::object::SymbolRef;

void or_throw(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T>
[[nodiscard]] T or_throw(llvm::Expected<T> value) {
  or_throw(value.takeError());
  return std::move(*value);
}

[[nodiscard]] std::unique_ptr<ObjectFile> parse(const std::string& object) {
  return or_throw(ObjectFile::createELFObjectFile(llvm::MemoryBufferRef(object, "kernel")));
}

/// Returns the symbols that the object file uses but doesn't define.
[[nodiscard]] std::vector<std::string> imports(const ObjectFile& file) {
  std::vector<std::string> names;
  for (const SymbolRef& symbol : file.symbols()) {
    if ((or_throw(symbol.getFlags()) & SymbolRef::SF_Undefined) == 0) continue;
    const llvm::StringRef name = or_throw(symbol.getName());
    if (!name.empty() && name != "_GLOBAL_OFFSET_TABLE_") names.push_back(name.str());
  }
  return names;
}

/// The section holds an address and a ULEB128 size for each function.
[[nodiscard]] std::uint64_t sum_stack_sizes(llvm::StringRef section) {
  std::uint64_t total = 0;
  unsigned length = 0;
  for (std::size_t at = sizeof(void*); at < section.size(); at += length + sizeof(void*)) {
    total += llvm::decodeULEB128(section.bytes_begin() + at, &length, section.bytes_end());
  }
  return total;
}

/// Each object file gets its own ORC session, so loads need no common lock, and ending the session frees everything.
class JitCode final : public LoadedCode {
 public:
  JitCode()
      : session_(
            or_throw(orc::SelfExecutorProcessControl::Create(nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        layer_(session_),
        library_(session_.createBareJITDylib("kernel")) {
    session_.setErrorReporter([this](llvm::Error error) { reported_ += llvm::toString(std::move(error)) + "; "; });
  }
  ~JitCode() override {
    tools_.reset();
    llvm::consumeError(session_.endSession());
  }

  void add(const std::string& object, const Addresses& replaced) {
    const std::unique_ptr<ObjectFile> file = parse(object);
    if (file->hasDebugInfo()) tools_.emplace(layer_);
    orc::SymbolMap system;
    for (const std::string& name : imports(*file)) {
      void* const address = find_system_symbol(name);
      if (address == nullptr) throw std::runtime_error("this system's libraries lack " + llvm::demangle(name));
      system[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    for (const auto& [name, address] : replaced)
      system[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    if (!system.empty()) or_throw(library_.define(orc::absoluteSymbols(std::move(system))));
    or_throw(layer_.add(library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
  }

  [[nodiscard]] void* find(const std::string& symbol) override {
    auto found =
        session_.lookup(orc::makeJITDylibSearchOrder(&library_, orc::JITDylibLookupFlags::MatchAllSymbols),
                        orc::SymbolLookupSet(session_.intern(symbol), orc::SymbolLookupFlags::WeaklyReferencedSymbol));
    if (!found) throw std::runtime_error(reported_ + llvm::toString(found.takeError()));
    return found->empty() ? nullptr : found->begin()->second.getAddress().toPtr<void*>();
  }

 private:
  std::string reported_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& library_;
  std::optional<ToolSymbols> tools_;
};

}  // namespace

std::uint64_t stack_bytes_of(const std::string& object) {
  const std::unique_ptr<ObjectFile> file = parse(object);
  std::uint64_t bytes = 0;
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (or_throw(section.getName()) == ".stack_sizes") bytes += sum_stack_sizes(or_throw(section.getContents()));
  }
  return bytes;
}

std::vector<std::string> find_undefined_symbols(const std::string& object) {
  std::vector<std::string> undefined;
  for (const std::string& name : imports(*parse(object))) {
    if (find_system_symbol(name) == nullptr) undefined.push_back(llvm::demangle(name));
  }
  return undefined;
}

std::unique_ptr<LoadedCode> link_object(const std::string& object, const Addresses& replaced) {
  auto code = std::make_unique<JitCode>();
  code->add(object, replaced);
  return code;
}

}  // namespace kiln::cpu
