#include "engine/backends/cpu/plugin/system_symbols.hpp"

#include <dlfcn.h>

#include <array>

namespace kiln::cpu {
namespace {

[[nodiscard]] void* open_library(const char* name) { return ::dlopen(name, RTLD_LAZY | RTLD_LOCAL); }

}  // namespace

void* find_system_symbol(const std::string& name) {
  static const std::array libraries{open_library("libm.so.6"),      open_library("libc.so.6"),
                                    open_library("libgcc_s.so.1"),  open_library("libstdc++.so.6"),
                                    open_library("libatomic.so.1"), open_library("libmvec.so.1")};
  for (void* library : libraries) {
    void* const own = library != nullptr ? ::dlsym(library, name.c_str()) : nullptr;
    if (own == nullptr) continue;
    // Prefer the definition that the process uses: a host may replace malloc, or hold the only copy of stdout.
    void* const in_use = ::dlsym(RTLD_DEFAULT, name.c_str());
    return in_use != nullptr ? in_use : own;
  }
  return nullptr;
}

}  // namespace kiln::cpu
