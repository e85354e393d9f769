#pragma once

// What a host has of CUDA before it meets kiln.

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

/// It keeps no order with any other stream, so only work that is really on it runs in turn.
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

/// The runtime API doesn't show contexts. The driver is opened by name, so that the program starts without one.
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

/// A context other than the primary one, current for as long as it lives.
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
