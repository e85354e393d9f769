#include "tests/soak/memory.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

/// Null unless a sanitizer has taken over the heap.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace kiln::soak {
namespace {

[[nodiscard]] std::int64_t resident_bytes() {
  ::malloc_trim(0);
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages))
    throw std::runtime_error("can't read /proc/self/statm");
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  auto* const function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(driver, name));
  if (function == nullptr || function(arguments...) != 0) throw std::runtime_error(std::string(name) + " failed");
}

/// Returns the memory in use on the whole GPU, including that of other processes.
[[nodiscard]] std::int64_t gpu_bytes(const Device& device) {
  void* context = nullptr;
  std::size_t free = 0;
  std::size_t total = 0;
  call_driver("cuStreamGetCtx", device.stream().native(), &context);
  call_driver("cuCtxPushCurrent_v2", context);
  call_driver("cuMemGetInfo_v2", &free, &total);
  call_driver("cuCtxPopCurrent_v2", &context);
  return static_cast<std::int64_t>(total - free);
}

}  // namespace

std::vector<Reading> read_memory(const Device& device) {
  std::vector<Reading> readings;
  const auto add = [&](const char* name, auto bytes, std::int64_t noise, std::int64_t percent) {
    const auto amount = static_cast<std::int64_t>(bytes);
    readings.push_back({name, amount, noise + amount * percent / 100});
  };
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    // A sanitizer holds on to what is freed, so the resident size says nothing.
    add("heap", __sanitizer_get_current_allocated_bytes(), mebibyte, 1);
  } else {
    const struct mallinfo2 heap = ::mallinfo2();
    add("heap", heap.uordblks + heap.hblkhd, mebibyte, 1);
    add("resident", resident_bytes(), 8 * mebibyte, 3);
  }
  // The driver takes memory in blocks of 2 MiB.
  if (device.name() != "cpu") add("device", gpu_bytes(device), 8 * mebibyte, 0);
  return readings;
}

}  // namespace kiln::soak
