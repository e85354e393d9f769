#pragma once

#include <kiln/range.hpp>

#include <memory>
#include <string>
#include <vector>

#include "engine/backends/cpu/cpu_device.hpp"
#include "tests/support/support.hpp"

#ifdef KILN_HAS_CPU
#define KERNEL_TEST(name) TEST_CASE(name)
#else
#define KERNEL_TEST(name) TEST_CASE(name " (skipped: built without LLVM)" * doctest::skip())
#endif

namespace kiln::test {

/// Source that defines `kernel(indices..., A* a, B* b, long n)`, and how to build it.
struct TestKernel {
  std::string source;
  int rank = 1;
  std::vector<std::string> options{};
  std::vector<backend::SourceFile> headers{};
  bool fast_math = false;
  bool fma = true;
  /// If not 0, `b` is the module's constant bank.
  std::size_t constant_bytes = 0;
};

[[nodiscard]] backend::CompileResult compile(const TestKernel& kernel);

/// The log of a compile that must fail.
[[nodiscard]] std::string failure_of(const TestKernel& kernel);

/// A TestKernel, compiled and loaded on a device of its own.
struct Program {
  explicit Program(const TestKernel& kernel);

  [[nodiscard]] std::shared_ptr<backend::Module> load() const;
  void operator()(const Range& range, void* a, const void* b = nullptr, long n = 0) const;

  backend::EntrySpec spec;
  backend::CompileResult compiled;
  std::shared_ptr<backend::Device> device = cpu::make_backend()->open_device({});
  std::shared_ptr<backend::Queue> queue = device->new_queue();
  std::shared_ptr<backend::Module> module;
};

}  // namespace kiln::test
