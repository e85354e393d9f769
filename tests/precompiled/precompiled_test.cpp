// A kernel that includes a large header has its source precompiled. None of that may show in what it does.

#include <vector>

#include "tests/support/devices.hpp"

struct Sizes {
  int rows = 0;
  int columns = 0;
};
KILN_ADAPT(Sizes, rows, columns);

namespace kiln::test {
namespace {

constexpr std::string_view large_header = "#include <type_traits>\n";

/// Launches a variant of its own for each value.
[[nodiscard]] int result_of(const Kernel& kernel, const Device& device, int rows) {
  const Buffer<int> out = device.zeros<int>(1);
  kernel(device.stream(), range(1), out, fold(Sizes{rows, 2}));
  return out.download().front();
}

TEST_CASE("variants that share a precompiled header keep their own values") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(std::string(large_header) + R"(
      __noinline__ int twice(int x) { return 2 * x; }
      void k(kiln::index, int* out, const auto& sizes) { *out = twice(sizes.rows) + sizes.columns; })",
                                        "k");
    for (const int rows : {1, 20, 300}) CHECK(result_of(kernel, device, rows) == 2 * rows + 2);
    CHECK(engine.stats().compiles == 3);
  });
}

TEST_CASE("a precompiled header is never stale") {
  on_each_device([](const Engine& engine, const Device& device) {
    const TempDir folder;
    const std::string source = std::string(large_header) + R"(
      #include "value.h"
      void k(kiln::index, int* out, const auto&) { *out = value + EXTRA; })";
    const auto result_with = [&](std::string_view header, const Define& define) {
      folder.write("value.h", header);
      return result_of(engine.kernel(source, "k", {.include_dirs = {folder.path()}, .defines = {define}}), device, 1);
    };
    CHECK(result_with("constexpr int value = 1;", "EXTRA=10") == 11);
    CHECK(result_with("constexpr int value = 2;", "EXTRA=10") == 12);
    CHECK(result_with("constexpr int value = 2;", "EXTRA=20") == 22);
    CHECK(result_with("constexpr int value = 1;", "EXTRA=10") == 11);
  });
}

TEST_CASE("a macro of the source doesn't reach the mirrors") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(std::string(large_header) + R"(
      void k(kiln::index, int* out, const auto& sizes) { *out = 10 * sizes.rows + sizes.columns; }
      #define rows columns_
      #define columns rows
      #define columns_ columns)",
                                        "k");
    for (const int rows : {3, 4}) CHECK(result_of(kernel, device, rows) == 10 * rows + 2);
  });
}

TEST_CASE("every variant has the source's warnings once, and no word of precompiling") {
  for (const auto& [target, present] : {std::pair("cpu", has_cpu()), std::pair("sm_90", has_nvrtc())}) {
    if (!present) continue;
    const Engine engine({.disk_cache = false, .log = [](LogLevel, std::string_view) {}});
    const Kernel kernel = engine.kernel(std::string(large_header) + R"(
      int forgetful(int x) { if (x > 0) return x; }
      void k(kiln::index, int* out, const auto& sizes) { *out = forgetful(sizes.rows); })",
                                        "k");
    const auto output = [&, name = target](int rows) {
      return kernel.plan(name, range(1), Buffer<int>(), fold(Sizes{rows, 2})).compiler_output;
    };
    const std::string first = output(1);
    CHECK_CONTAINS(first, "forgetful");
    CHECK_LACKS(first, "precompiled");
    CHECK(output(2) == first);
  }
}

}  // namespace
}  // namespace kiln::test
