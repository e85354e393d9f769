#include "engine/backends/cuda/driver/api.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <kiln/error.hpp>

#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

constexpr std::string_view fork_advice = ". CUDA doesn't survive fork: use a GPU only after forking";

constinit NoDestructor<Api> loaded_driver;

template <class... Arguments>
void disconnect(CUresult (*&function)(Arguments...)) {
  function = [](Arguments...) { return CUDA_ERROR_NOT_INITIALIZED; };
}

/// The driver's locks, threads and mappings stay with the parent, so a forked child must never call it. Replacing its
/// functions with ones that fail spares every launch a test.
void disconnect_in_child() {
  Api* const driver = loaded_driver.if_made();
  if (driver == nullptr) return;
  // These two are safe, since they only look a string up.
  const auto error_name = driver->error_name;
  const auto error_string = driver->error_string;
#define KILN_DISCONNECT(member, name, version) disconnect(driver->member);
  KILN_DRIVER_FUNCTIONS(KILN_DISCONNECT)
#undef KILN_DISCONNECT
  driver->error_name = error_name;
  driver->error_string = error_string;
}

[[maybe_unused]] const int watching_driver = ::pthread_atfork(nullptr, nullptr, disconnect_in_child);

[[nodiscard]] std::string describe(const Api& driver, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.error_name(result, &name);
  driver.error_string(result, &text);
  return name != nullptr && text != nullptr ? concat(text, " (", name, ")")
                                            : concat("CUDA error ", static_cast<int>(result));
}

[[nodiscard]] std::string load(Api& driver) {
  // Never closed: the driver has threads of its own.
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return "no NVIDIA driver was found (libcuda.so.1). Install one for CUDA 12.0 or later";
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(::dlsym(library, "cuGetProcAddress_v2"));
  if (find == nullptr) return "the NVIDIA driver is too old. Install one for CUDA 12.0 or later";

  std::string missing;
  const auto resolve = [&]<class Function>(Function& function, const char* name, int version) {
    void* address = nullptr;
    if (find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) != CUDA_SUCCESS || address == nullptr)
      missing = name;
    function = reinterpret_cast<Function>(address);
  };
#define KILN_RESOLVE(member, name, version) resolve(driver.member, #name, version);
  KILN_DRIVER_FUNCTIONS(KILN_RESOLVE)
#undef KILN_RESOLVE
  if (!missing.empty())
    return concat("libcuda.so.1 lacks ", missing, ". Install an NVIDIA driver for CUDA 12.0 or later");

  if (const CUresult result = driver.init(0); result != CUDA_SUCCESS) {
    return concat("the NVIDIA driver didn't start: ", describe(driver, result),
                  result == CUDA_ERROR_NOT_INITIALIZED ? fork_advice : ". Check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  driver.driver_version(&driver.version);
  return "";
}

[[nodiscard]] std::string_view advice_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ASSERT:
      return ". A kernel has faulted, and its context can't be used again; compute-sanitizer shows where";
    case CUDA_ERROR_NOT_INITIALIZED: return fork_advice;
    case CUDA_ERROR_DEINITIALIZED: return ". The process is exiting: finish with the GPU before main returns";
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: return ". End the capture first";
    default: return "";
  }
}

}  // namespace

const Api& api() {
  return loaded_driver.get([] {
    Api driver;
    driver.failure = load(driver);
    return driver;
  });
}

void throw_driver_error(CUresult result, std::string_view action) {
  throw Error(concat("couldn't ", action, ": ", describe(api(), result), advice_for(result)));
}

std::string version_text(int version) { return concat(version / 1000, '.', version % 1000 / 10); }

}  // namespace kiln::cuda
