#include "tests/bench/bare/cuda.hpp"

#include <nvrtc.h>

#include <cstddef>
#include <memory>
#include <stdexcept>

#define NVRTC(name) BARE_SYMBOL(nvrtc(), name)

namespace kiln::bench::bare {
namespace {

[[nodiscard]] const Library& nvrtc() {
  static const std::string file = "libnvrtc.so." + std::to_string(CUDA_VERSION / 1000);
  static const Library library{file, KILN_CUDA_INCLUDE_DIR "/../lib64/" + file,
                               KILN_CUDA_INCLUDE_DIR "/../lib/" + file};
  return library;
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(NVRTC(nvrtcGetErrorString)(result));
}

[[nodiscard]] std::string read(nvrtcProgram program, auto* get_size, auto* get) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

}  // namespace

const Library& driver() {
  static const Library library{"libcuda.so.1"};
  return library;
}

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  BARE_SYMBOL(driver(), cuGetErrorName)(result, &name);
  throw std::runtime_error(std::string(call) + " gave " + (name != nullptr ? name : "an unknown error"));
}

void enter_primary_context() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  BARE_CUDA(cuInit, 0);
  BARE_CUDA(cuDeviceGet, &device, 0);
  BARE_CUDA(cuDevicePrimaryCtxRetain, &context, device);
  BARE_CUDA(cuCtxSetCurrent, context);
}

std::string compile(const std::string& source, const std::string& target, std::vector<std::string> options) {
  options.insert(options.end(), {"--std=c++20", "--gpu-architecture=" + target});
  if (CUDA_VERSION >= 12'090) options.emplace_back("--no-cache");
  std::vector<const char*> flags;
  flags.reserve(options.size());
  for (const std::string& option : options) flags.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  check(NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "bare.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, NVRTC(nvrtcDestroyProgram));
  if (NVRTC(nvrtcCompileProgram)(program, static_cast<int>(flags.size()), flags.data()) != NVRTC_SUCCESS) {
    throw std::runtime_error(read(program, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog)));
  }
  return read(program, NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN));
}

Module::Module(const std::string& cubin) { BARE_CUDA(cuModuleLoadData, &module_, cubin.data()); }

Module::~Module() { BARE_SYMBOL(driver(), cuModuleUnload)(module_); }

CUfunction Module::function(const char* name) const {
  CUfunction found = nullptr;
  BARE_CUDA(cuModuleGetFunction, &found, module_, name);
  return found;
}

}  // namespace kiln::bench::bare
