#include "engine/backends/cpu/plugin/compile.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/Version.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>

#include "engine/backends/cpu/plugin/flags.hpp"
#include "engine/backends/cpu/plugin/job_files.hpp"
#include "engine/backends/cpu/plugin/link.hpp"
#include "engine/backends/cpu/plugin/passes.hpp"
#include "engine/backends/cpu/plugin_api.hpp"
#include "engine/support/elf_build_id.hpp"

namespace kiln::cpu {
namespace {

/// A quarter of the stack of a oneTBB worker, and twice what a GPU gives a thread.
constexpr std::uint64_t max_stack_bytes = 1 << 20;

/// The options are reference-counted, so the object that is given them frees them.
[[nodiscard]] clang::DiagnosticOptions* printing_options() {
  auto* const options = new clang::DiagnosticOptions;
  options->ShowPresumedLoc = true;  // Use the names and numbers from #line directives.
  options->ShowOptionNames = true;
  return options;
}

/// Writes diagnostics as Clang does, and notes the ones that kiln acts on.
class DiagnosticLog final : public clang::TextDiagnosticPrinter {
 public:
  DiagnosticLog(llvm::raw_ostream& text, std::string& missing_header)
      : TextDiagnosticPrinter(text, printing_options()), text_(text), missing_header_(missing_header) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    if (level < clang::DiagnosticsEngine::Error) return;
    const unsigned id = diagnostic.getID();
    const bool not_found = id == clang::diag::err_pp_file_not_found ||
                           id == clang::diag::err_pp_file_not_found_typo_not_fatal ||
                           id == clang::diag::err_pp_file_not_found_angled_include_not_fatal;
    if (not_found && missing_header_.empty()) missing_header_ = diagnostic.getArgStdStr(0);
    if (diagnostic.getDiags()->getDiagnosticIDs()->getDescription(id).contains(" in asm")) {
      text_ << "note: inline PTX can't run on the CPU back end: put it under #ifdef __CUDA_ARCH__\n";
    }
  }

 private:
  llvm::raw_ostream& text_;
  std::string& missing_header_;
};

class EmitKernel final : public clang::EmitObjAction {
 protected:
  // Makes __noinline__ a keyword, as Clang's CUDA mode does. A macro would break __attribute__((__noinline__)).
  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    compiler.getPreprocessor().getIdentifierTable().get("__noinline__", clang::tok::kw___noinline__);
    return EmitObjAction::BeginSourceFileAction(compiler);
  }
};

/// Runs Clang's driver within this process, to turn flags into settings. Returns null if it refuses a flag.
[[nodiscard]] std::shared_ptr<clang::CompilerInvocation> run_driver(const std::vector<std::string>& flags,
                                                                    clang::DiagnosticConsumer& log) {
  std::vector<const char*> arguments{"/usr/bin/clang++", "--no-default-config", "-resource-dir",
                                     KILN_CLANG_RESOURCE_DIR, "-xc++"};
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  arguments.push_back(main_file_name);
  clang::CreateInvocationOptions options;
  options.Diags = clang::CompilerInstance::createDiagnostics(new clang::DiagnosticOptions, &log, false);
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(arguments, options);
  return options.Diags->hasErrorOccurred() ? nullptr : invocation;
}

[[nodiscard]] std::string describe_host() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    if (feature.getValue()) features.push_back(feature.getKey().str());
  }
  std::ranges::sort(features);
  std::string target = "cpu-" + llvm::Triple(llvm::sys::getProcessTriple()).getArchName().str() + "-" +
                       llvm::sys::getHostCPUName().str();
  for (const std::string& feature : features) target += "+" + feature;
  return target;
}

/// Returns text that identifies a file's version, whatever its path and date, or "" if there is no such file.
[[nodiscard]] std::string version_of(const std::string& file) {
  if (const std::string build = elf_build_id(file); !build.empty()) return " " + build;
  const auto hash = llvm::sys::fs::md5_contents(file);
  return hash ? " " + hash->digest().str().str() : "";
}

template <class Function>
[[nodiscard]] std::string version_of_library(Function* function) {
  Dl_info info{};
  return ::dladdr(reinterpret_cast<void*>(function), &info) != 0 ? version_of(info.dli_fname) : "";
}

[[nodiscard]] std::string stack_error(std::uint64_t bytes) {
  if (bytes <= max_stack_bytes) return "";
  return "error: the kernel's local variables take " + std::to_string(bytes) + " bytes of stack, and a thread has " +
         std::to_string(max_stack_bytes) + ": keep large arrays in buffers\n";
}

}  // namespace

Toolchain find_toolchain() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();

  Toolchain toolchain{describe_host(), clang::getClangFullVersion(), {}};
  toolchain.identity += version_of_library(&clang::getClangFullVersion) +
                        version_of_library(&llvm::sys::getHostCPUName) + ", glibc " + ::gnu_get_libc_version();
  clang::IgnoringDiagConsumer quiet;
  const auto defaults = run_driver({}, quiet);
  if (!defaults) return toolchain;
  for (const auto& search_path : defaults->getHeaderSearchOpts().UserEntries) {
    // The other groups come from CPATH and similar variables.
    const bool built_in =
        search_path.Group == clang::frontend::System || search_path.Group == clang::frontend::ExternCSystem;
    llvm::SmallString<128> folder;
    if (!built_in || llvm::sys::fs::real_path(search_path.Path, folder) || folder == "/usr/local/include") continue;
    toolchain.include_dirs.emplace_back(folder);
    const std::string config = version_of(toolchain.include_dirs.back() + "/bits/c++config.h");
    if (!config.empty()) toolchain.identity += ", libstdc++ " + llvm::sys::path::filename(folder).str() + config;
  }
  return toolchain;
}

backend::CompileResult compile_object(const Toolchain& toolchain, const backend::CompileJob& job) {
  const Flags flags = clang_flags(job);
  backend::CompileResult result;
  result.log = flags.errors;
  if (!flags.errors.empty()) return result;
  llvm::raw_string_ostream text(result.log);
  DiagnosticLog log(text, result.missing_header);
  const auto invocation = run_driver(flags.arguments, log);
  if (!invocation) return result;

  clang::HeaderSearchOptions& search = invocation->getHeaderSearchOpts();
  search.UserEntries.clear();
  search.AddPath(job_folder, clang::frontend::Angled, false, true);
  for (const std::string& folder : toolchain.include_dirs) search.AddPath(folder, clang::frontend::System, false, true);
  PassState state{job.symbol, flags.inexact, invocation->getCodeGenOpts().VectorizeLoop != 0};
  invocation->getCodeGenOpts().PassBuilderCallbacks.emplace_back(
      [&state](llvm::PassBuilder& builder) { add_passes(builder, state); });
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getCodeGenOpts().DisableFree = false;

  llvm::SmallString<0> object;
  clang::CompilerInstance compiler;
  compiler.setInvocation(invocation);
  compiler.createDiagnostics(&log, false);
  compiler.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
  compiler.createFileManager(job_files(job, toolchain.include_dirs));
  compiler.setOutputStream(std::make_unique<llvm::raw_svector_ostream>(object));
  EmitKernel action;
  if (!compiler.ExecuteAction(action) || log.getNumErrors() != 0) return result;

  backend::Image image{std::string(object)};
  image.local_bytes = stack_bytes_of(image.code);
  image.has_writable_globals = state.has_writable_globals;
  const std::string errors = stack_error(image.local_bytes);
  result.log += errors;
  if (errors.empty()) result.image = std::move(image);
  return result;
}

}  // namespace kiln::cpu
