#pragma once

#include <cuda.h>

#include <string>
#include <vector>

#include "tests/bench/harness/library.hpp"

// Direct calls to the CUDA driver and NVRTC, without kiln, for the baselines.
namespace kiln::bench::bare {

[[nodiscard]] const Library& driver();
void check(CUresult result, const char* call);

/// Makes the primary context of the first GPU current, where kiln's "cuda" device works too.
void enter_primary_context();

/// Compiles source to a cubin for a target such as "sm_90", with NVRTC's own cache off.
[[nodiscard]] std::string compile(const std::string& source, const std::string& target,
                                  std::vector<std::string> options = {});

/// A cubin loaded in the current context.
class Module {
 public:
  explicit Module(const std::string& cubin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  [[nodiscard]] CUmodule handle() const { return module_; }
  [[nodiscard]] CUfunction function(const char* name) const;

 private:
  CUmodule module_ = nullptr;
};

[[nodiscard]] inline CUstream native(const Stream& stream) { return static_cast<CUstream>(stream.native()); }
[[nodiscard]] inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace kiln::bench::bare

// The second macro sees the name after cuda.h has added its version, as in cuMemcpyDtoDAsync_v2.
#define BARE_SYMBOL(library, name) BARE_SYMBOL_NAMED(library, name)
#define BARE_SYMBOL_NAMED(library, name)                                    \
  [] {                                                                      \
    static auto* const bare_symbol = (library).find<decltype(name)>(#name); \
    return bare_symbol;                                                     \
  }()

/// Calls any function of cuda.h and throws if it fails: `BARE_CUDA(cuStreamSynchronize, stream)`.
#define BARE_CUDA(name, ...) \
  ::kiln::bench::bare::check(BARE_SYMBOL(::kiln::bench::bare::driver(), name)(__VA_ARGS__), #name)
