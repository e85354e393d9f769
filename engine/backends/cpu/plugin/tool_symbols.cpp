#include "engine/backends/cpu/plugin/tool_symbols.hpp"

#include <fcntl.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/Orc/DebugObjectManagerPlugin.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <string>

// GDB's interface for generated code, which LLVM's library defines.
extern "C" {
extern jit_descriptor __jit_debug_descriptor;  // NOLINT(bugprone-reserved-identifier)
void __jit_debug_register_code();              // NOLINT(bugprone-reserved-identifier)
}

namespace kiln::cpu {
namespace {

constinit std::mutex debugger_mutex;

/// perf requires this file name. Other users can predict it, so only a regular file that this user owns is written to.
void append_to_perf_map(const std::string& lines) {
  const std::string path = "/tmp/perf-" + std::to_string(::getpid()) + ".map";
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  struct stat status{};
  if (::fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == ::geteuid() && status.st_nlink == 1) {
    [[maybe_unused]] const ssize_t written = ::write(file, lines.data(), lines.size());
  }
  ::close(file);
}

class PerfMap final : public llvm::orc::ObjectLinkingLayer::Plugin {
 public:
  void modifyPassConfig(llvm::orc::MaterializationResponsibility& /*work*/, llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    passes.PostFixupPasses.emplace_back([](llvm::jitlink::LinkGraph& graph) {
      std::string lines;
      llvm::raw_string_ostream out(lines);
      for (const llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
        if (!symbol->isCallable() || !symbol->hasName()) continue;
        out.write_hex(symbol->getAddress().getValue()) << ' ';
        out.write_hex(symbol->getSize()) << ' ' << llvm::demangle(symbol->getName()) << '\n';
      }
      append_to_perf_map(lines);
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(llvm::orc::MaterializationResponsibility& /*work*/) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(llvm::orc::JITDylib& /*library*/, llvm::orc::ResourceKey /*key*/) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(llvm::orc::JITDylib& /*library*/, llvm::orc::ResourceKey /*to*/,
                                   llvm::orc::ResourceKey /*from*/) override {}
};

}  // namespace

/// LLVM's own registrar never unregisters an object file, and would leave a debugger with freed memory to read.
class ToolSymbols::Registrar final : public llvm::orc::DebugObjectRegistrar {
 public:
  llvm::Error registerDebugObject(llvm::orc::ExecutorAddrRange object, bool /*notify*/) override {
    const std::lock_guard lock(debugger_mutex);
    node_ = {__jit_debug_descriptor.first_entry, nullptr, object.Start.toPtr<const char*>(), object.size()};
    if (node_.next_entry != nullptr) node_.next_entry->prev_entry = &node_;
    __jit_debug_descriptor.first_entry = &node_;
    notify(JIT_REGISTER_FN);
    return llvm::Error::success();
  }

  void withdraw() {
    if (node_.symfile_addr == nullptr) return;
    const std::lock_guard lock(debugger_mutex);
    (node_.prev_entry != nullptr ? node_.prev_entry->next_entry : __jit_debug_descriptor.first_entry) =
        node_.next_entry;
    if (node_.next_entry != nullptr) node_.next_entry->prev_entry = node_.prev_entry;
    notify(JIT_UNREGISTER_FN);
  }

 private:
  void notify(jit_actions_t action) {
    __jit_debug_descriptor.relevant_entry = &node_;
    __jit_debug_descriptor.action_flag = action;
    __jit_debug_register_code();
  }

  jit_code_entry node_{};
};

ToolSymbols::ToolSymbols(llvm::orc::ObjectLinkingLayer& layer) {
  auto registrar = std::make_unique<Registrar>();
  registrar_ = registrar.get();
  layer.addPlugin(std::make_unique<llvm::orc::DebugObjectManagerPlugin>(layer.getExecutionSession(),
                                                                        std::move(registrar), false, true));
  layer.addPlugin(std::make_unique<PerfMap>());
}

ToolSymbols::~ToolSymbols() { registrar_->withdraw(); }

}  // namespace kiln::cpu
