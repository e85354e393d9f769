#include "engine/backends/cuda/nvrtc_request.hpp"

#include <dlfcn.h>
#include <nvrtc.h>
#include <kiln/error.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "engine/backends/cuda/nvjitlink_request.hpp"
#include "engine/backends/cuda/nvrtc_options.hpp"
#include "engine/backends/cuda/precompiled_headers.hpp"
#include "engine/support/bytes.hpp"
#include "engine/support/process/worker_main.hpp"
#include "engine/support/text.hpp"

#define KILN_NVRTC(name) function<decltype(name)>(#name)

namespace kiln::cuda {
namespace {

// NVRTC also looks for headers in the program's folder. A folder that doesn't exist keeps it out of the working one.
constexpr const char* program_name = "<kiln>/generated";

[[nodiscard]] std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), [](const std::string& text) { return text.c_str(); });
  return pointers;
}

[[nodiscard]] std::string_view read_working_directory(ByteReader& request) {
  if (request.number() != nvrtc_protocol)
    throw Error("kiln's worker and its library are of different versions. Install them together");
  return request.text();
}

/// A copy of NVRTC in this process. Opening it again costs next to nothing.
class LoadedNvrtc {
 public:
  LoadedNvrtc(std::filesystem::path path, std::string_view remedy)
      : path_(std::move(path)), remedy_(remedy), handle_(::dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(concat("can't load NVRTC (", ::dlerror(), "); ", remedy_));
    KILN_NVRTC(nvrtcVersion)(&major_, &minor_);
    if (major_ < 12) throw Error(concat("NVRTC ", version(), " is too old for C++20; ", remedy_));

    // NVRTC opens its built-ins by bare name. If they aren't on the loader's path, that works only once they are
    // loaded.
    const std::string builtins = "libnvrtc-builtins.so." + version();
    std::error_code ignored;
    for (const std::filesystem::path& library : {std::filesystem::canonical(path_, ignored), path_}) {
      if (::dlopen((library.parent_path() / builtins).c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) break;
    }
  }

  [[nodiscard]] std::string describe() const {
    int count = 0;
    KILN_NVRTC(nvrtcGetNumSupportedArchs)(&count);
    std::vector<int> architectures(static_cast<std::size_t>(count));
    KILN_NVRTC(nvrtcGetSupportedArchs)(architectures.data());
    ByteWriter reply;
    for (const int number : {major_, minor_, count}) reply.number(number);
    for (const int architecture : architectures) reply.number(architecture);
    return reply.take();
  }

  [[nodiscard]] std::string compile(ByteReader& input) const {
    const std::string source(input.text());
    std::vector<std::string> names;
    std::vector<std::string> texts;
    for (std::size_t left = input.count(); left != 0; --left) {
      names.emplace_back(input.text());
      texts.emplace_back(input.text());
    }
    std::vector<std::string> options(input.count());
    for (std::string& option : options) option = input.text();
    // After such a compile, NVRTC leaves the same optimisations out of every later one in the process.
    if (skips_optimizations(options)) retire_worker();
    const std::string_view key = input.text();
    PrecompiledHeaders* const precompiled = key.empty() || !is_worker() ? nullptr : &precompiled_headers();
    if (std::string option = precompiled != nullptr ? precompiled->begin_compile(key) : ""; !option.empty())
      options.push_back(std::move(option));

    std::string log;
    const auto require = [&](nvrtcResult result) {
      if (result == NVRTC_SUCCESS) return;
      throw Error(concat("NVRTC ", version(), " at ", in_quotes(path_.string()), " failed with ",
                         KILN_NVRTC(nvrtcGetErrorString)(result),
                         result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
                             ? concat(": put libnvrtc-builtins.so.", version(), " beside it")
                             : "",
                         log.empty() ? "" : "\n", log));
    };
    nvrtcProgram program = nullptr;
    require(KILN_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), program_name, static_cast<int>(names.size()),
                                           c_strings(texts).data(), c_strings(names).data()));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                              KILN_NVRTC(nvrtcDestroyProgram));
    const auto fetch = [&](auto* get_size, auto* get) {
      std::size_t size = 0;
      if (get_size(program, &size) != NVRTC_SUCCESS || size == 0) return std::string();
      std::string bytes(size, '\0');
      require(get(program, bytes.data()));
      return bytes;
    };

    const nvrtcResult result =
        KILN_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()), c_strings(options).data());
    log = fetch(KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
    std::erase(log, '\0');
    if (precompiled != nullptr) log = precompiled->end_compile(key, std::move(log));
    if (result != NVRTC_ERROR_COMPILATION && result != NVRTC_ERROR_INVALID_OPTION) require(result);
    std::string ptx = fetch(KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX));
    std::erase(ptx, '\0');

    ByteWriter reply;
    reply.number(result == NVRTC_SUCCESS);
    reply.text(log);
    reply.text(ptx);
    reply.text(result == NVRTC_SUCCESS ? fetch(KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN)) : "");
    reply.text(result == NVRTC_SUCCESS ? fetch(KILN_NVRTC(nvrtcGetLTOIRSize), KILN_NVRTC(nvrtcGetLTOIR)) : "");
    return reply.take();
  }

  [[nodiscard]] std::string link(ByteReader& input) const { return answer_link_request(path_, major_, input); }

 private:
  [[nodiscard]] PrecompiledHeaders& precompiled_headers() const {
    // This is address space, of which a compile touches only what it needs. The default is too small for CUTLASS.
    constexpr std::size_t heap_bytes = std::size_t{1} << 30U;
    static std::map<void*, PrecompiledHeaders> of_each_nvrtc;
    if (!of_each_nvrtc.contains(handle_)) function<nvrtcResult(std::size_t)>("nvrtcSetPCHHeapSize")(heap_bytes);
    return of_each_nvrtc[handle_];
  }

  [[nodiscard]] std::string version() const { return concat(major_, '.', minor_); }

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    void* address = ::dlsym(handle_, name);
    if (address == nullptr)
      throw Error(concat(in_quotes(path_.string()), " is not NVRTC 12 or 13, since it lacks ", name, "; ", remedy_));
    return reinterpret_cast<Function*>(address);
  }

  std::filesystem::path path_;
  std::string_view remedy_;
  void* handle_;
  int major_ = 0;
  int minor_ = 0;
};

}  // namespace

std::string answer_nvrtc_request(std::string_view request) {
  ByteReader reader(request);
  (void)read_working_directory(reader);
  const std::string_view path = reader.text();
  const LoadedNvrtc nvrtc(path, reader.text());
  const NvrtcTask task = reader.number(NvrtcTask::link);
  if (task == NvrtcTask::link) return nvrtc.link(reader);
  return task == NvrtcTask::compile ? nvrtc.compile(reader) : nvrtc.describe();
}

std::string working_directory_of(std::string_view request) {
  ByteReader reader(request);
  return std::string(read_working_directory(reader));
}

}  // namespace kiln::cuda
