#pragma once

// Helpers for the host program's own use of CUDA. Nothing here depends on kiln.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using HostStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;
using HostMemory = std::unique_ptr<double, decltype(&cudaFree)>;

/// Makes a non-blocking stream. It doesn't synchronise with any other stream, so the example's results are right only
/// if kiln really queues its work on this one.
[[nodiscard]] inline HostStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, &cudaStreamDestroy};
}

[[nodiscard]] inline HostMemory allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(double)));
  return {static_cast<double*>(memory), &cudaFree};
}

/// Calls a function of the driver API, since the runtime API doesn't expose contexts. The driver is loaded at run time,
/// so that the program also starts on a machine without one.
template <class... Args>
void call_driver(const char* name, Args... args) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  auto* const function = reinterpret_cast<CUresult (*)(Args...)>(::dlsym(driver, name));
  if (function == nullptr || function(args...) != CUDA_SUCCESS) throw std::runtime_error(std::string(name) + " failed");
}

[[nodiscard]] inline CUcontext current_context() {
  CUcontext context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

/// A context other than the primary one, which is current for as long as this object lives.
class HostContext {
 public:
  HostContext() { call_driver("cuCtxCreate_v2", &handle_, 0U, CUdevice{0}); }
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext() { call_driver("cuCtxDestroy_v2", handle_); }

  [[nodiscard]] CUcontext handle() const { return handle_; }

 private:
  CUcontext handle_ = nullptr;
};
