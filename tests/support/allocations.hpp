#pragma once

#include <cstdlib>
#include <new>

// Counts each thread's allocations, the library's among them. Only one file of a program may include this.
namespace kiln::test {
inline thread_local std::size_t allocations = 0;
}

#ifdef KILN_SANITIZED
// A sanitizer has its own operator new, which calls this.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*bytes*/) {
  ++kiln::test::allocations;
}
#else
// A program's own operators win over those of its libraries.
void* operator new(std::size_t bytes) {
  ++kiln::test::allocations;
  if (void* memory = std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif
