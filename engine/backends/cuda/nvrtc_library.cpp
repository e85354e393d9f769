#include "engine/backends/cuda/nvrtc_library.hpp"

#include <dlfcn.h>
#include <nvrtc.h>
#include <kiln/error.hpp>

#include <algorithm>
#include <map>
#include <memory>

#include "engine/backends/cuda/nvrtc_search.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/process/toolchain_call.hpp"
#include "engine/support/text.hpp"

#define KILN_NVRTC(name) function<decltype(name)>(#name)

namespace kiln::cuda {

// NVRTC also looks for headers in the program's folder. A folder that doesn't exist keeps it out of the working one.
constexpr const char* program_name = "<kiln>/generated";

template <class Function>
Function* NvrtcLibrary::function(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) {
    throw Error(
        concat(in_quotes(path_.string()), " is not NVRTC 12 or 13, since it lacks ", name, "; ", nvrtc_remedy()));
  }
  return reinterpret_cast<Function*>(address);
}

NvrtcLibrary::NvrtcLibrary(std::filesystem::path path)
    : path_(std::move(path)), handle_(::dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(concat("can't load NVRTC (", ::dlerror(), "); ", nvrtc_remedy()));
  KILN_NVRTC(nvrtcVersion)(&major_, &minor_);
  if (major_ < 12) throw Error(concat("NVRTC ", version(), " is too old for C++20; ", nvrtc_remedy()));

  // NVRTC opens its built-ins by bare name. If they aren't on the loader's path, that works only once they are loaded.
  const std::string builtins = "libnvrtc-builtins.so." + version();
  std::error_code ignored;
  for (const std::filesystem::path& library : {std::filesystem::canonical(path_, ignored), path_}) {
    if (::dlopen((library.parent_path() / builtins).c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) break;
  }

  int count = 0;
  KILN_NVRTC(nvrtcGetNumSupportedArchs)(&count);
  architectures_.resize(static_cast<std::size_t>(count));
  KILN_NVRTC(nvrtcGetSupportedArchs)(architectures_.data());
  std::ranges::sort(architectures_);
  include_dirs_ = toolkit_include_dirs(path_);
}

const NvrtcLibrary& NvrtcLibrary::open(const std::filesystem::path& path) {
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<std::filesystem::path, NvrtcLibrary>> loaded;
  const ProcessLock lock(mutex);
  if (const auto found = loaded.get().find(path); found != loaded.get().end()) return found->second;
  const ToolchainCall call(ToolchainCall::Library::nvrtc, ToolchainCall::Work::load);
  return loaded.get().emplace(path, NvrtcLibrary(path)).first->second;
}

std::string NvrtcLibrary::version() const { return concat(major_, '.', minor_); }

NvrtcLibrary::Output NvrtcLibrary::compile(const std::string& source,
                                           std::span<const backend::SourceFile* const> headers,
                                           std::span<const std::string> options) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const backend::SourceFile* header : headers) {
    names.push_back(header->name.c_str());
    texts.push_back(header->text.c_str());
  }
  std::vector<const char*> flags(options.size());
  std::ranges::transform(options, flags.begin(), [](const std::string& option) { return option.c_str(); });

  const ToolchainCall call(ToolchainCall::Library::nvrtc, ToolchainCall::Work::compile);
  Output output;
  const auto require = [&](nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return;
    throw Error(concat("NVRTC ", version(), " at ", in_quotes(path_.string()), " failed with ",
                       KILN_NVRTC(nvrtcGetErrorString)(result),
                       result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
                           ? concat(": put libnvrtc-builtins.so.", version(), " beside it")
                           : "",
                       output.log.empty() ? "" : "\n", output.log));
  };
  nvrtcProgram program = nullptr;
  require(KILN_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), program_name, static_cast<int>(headers.size()),
                                         texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, KILN_NVRTC(nvrtcDestroyProgram));
  const auto fetch = [&](auto* get_size, auto* get) {
    std::size_t size = 0;
    if (get_size(program, &size) != NVRTC_SUCCESS || size == 0) return std::string();
    std::string bytes(size, '\0');
    require(get(program, bytes.data()));
    return bytes;
  };

  const nvrtcResult result = KILN_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(flags.size()), flags.data());
  output.log = fetch(KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
  std::erase(output.log, '\0');
  if (result != NVRTC_ERROR_COMPILATION && result != NVRTC_ERROR_INVALID_OPTION) require(result);
  output.ptx = fetch(KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX));
  std::erase(output.ptx, '\0');
  output.compiled = result == NVRTC_SUCCESS;
  if (output.compiled) output.cubin = fetch(KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN));
  return output;
}

}  // namespace kiln::cuda
