// Options that concern headers, headers in memory that have an absolute path, and headers of the system.

#include <vector>

#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view uses_first_includes = R"(__device__ int linked();
  __global__ void put(int* out) { out[0] = first; out[1] = second; out[2] = __LINE__; out[3] = linked(); })";

TEST_CASE("-include puts headers before each source, in order, and the cache sees them") {
  const TempDir folder;
  on_each_linker([&](const Engine& engine, const Device& device) {
    const Buffer<int> out = device.zeros<int>(4);
    for (const int value : {10, 20}) {
      const auto first = folder.write("first.hpp", "constexpr int first = " + std::to_string(value) + ";");
      const KernelOptions options{.options = {"-include", first.string(), "--pre-include=second.hpp"},
                                  .files = {{"second.hpp", "constexpr int second = first + 1;"},
                                            {"linked.cu", "__device__ int linked() { return second + __LINE__; }"}},
                                  .link = {"linked.cu"}};
      engine.kernel(uses_first_includes, "put", options)(device.stream(), grid(1, 1), out);
      CHECK(out.download() == std::vector{value, value + 1, 2, value + 2});
    }
    const Kernel lacking = engine.kernel("void f() {}", "f", {.options = {"-include=absent.hpp"}});
    CHECK_CONTAINS(error_of([&] { lacking(device.stream(), grid(1, 1)); }), "absent.hpp");
    CHECK_CONTAINS(error_of([&] { return engine.kernel("", "f", {.options = {"-include=a\"b"}}); }), "can't be one");
  });
}

TEST_CASE("a file in memory with an absolute path hides the one on disk") {
  const TempDir folder;
  const std::string hidden = folder.write("hidden.hpp", "#error the file on disk was read").string();
  on_each_device([&](const Engine& engine, const Device& device) {
    const KernelOptions options{
        .include_dirs = {folder.path()},
        .files = {
            {hidden, "constexpr int a = 1;"},
            {"/not/on/disk/b.hpp", "constexpr int b = 20;"},
            {"/not/on/disk/k.cu", "#include <hidden.hpp>\n#include \"b.hpp\"\nvoid f(int* out) { *out = a + b; }"}}};
    const Buffer<int> out = device.zeros<int>(1);
    engine.kernel_file("/not/on/disk/k.cu", "f", options)(device.stream(), grid(1, 1), out);
    CHECK(out.download().front() == 21);
  });
}

TEST_CASE("-pch changes nothing, since kiln precompiles headers itself") {
  if (!has_nvrtc()) return;
  const Kernel kernel = Engine({.disk_cache = false}).kernel("void f() {}", "f", {.options = {"-pch"}});
  CHECK(kernel.plan("sm_90", grid(1, 1)).compiler_output.empty());
}

TEST_CASE("a source may include the system's headers that shared code often has") {
  if (!has_nvrtc()) return;
  const Kernel kernel = Engine({.disk_cache = false})
                            .kernel(R"(
    #include <cxxabi.h>
    #include <memory.h>
    #include <sys/time.h>
    void f(char* text) { *text = strlen(text); })",
                                    "f");
  CHECK(kernel.plan("sm_90", grid(1, 1), Buffer<char>()).compiler_output.empty());
}

}  // namespace
}  // namespace kiln::test
