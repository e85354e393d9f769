#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {

/// A shared library that a baseline needs, opened late so that the program starts without it. It is never closed.
class Library {
 public:
  /// Opens the first of `files` that loads. Throws Skipped if none does.
  Library(std::initializer_list<std::string> files) {
    for (const std::string& file : files) {
      handle_ = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
    throw Skipped(::dlerror());
  }

  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    void* address = ::dlsym(handle_, name);
    if (address == nullptr) throw Skipped(::dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace kiln::bench
