#include <string>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view entry = "\nvoid k(kiln::index) {}\n";

[[nodiscard]] std::string error_for(const char* target, const std::string& source, std::vector<MemoryFile> files = {}) {
  const Kernel kernel =
      Engine({.disk_cache = false}).kernel(source + std::string(entry), "k", {.files = std::move(files)});
  return error_of([&] { return kernel.plan(target, range(1)); });
}

TEST_CASE("a header that is shared with the host may include the host's headers") {
  const MemoryFile header{"cell.hpp", R"(
    #include <iostream>
    #include <string>
    #include <vector>
    struct Cell { float area; };
    inline std::ostream& operator<<(std::ostream& out, const Cell& cell) { return out << cell.area << std::endl; }
    #ifndef __KILN__
    std::vector<Cell> read_cells(const std::string& file) { throw file; }
    #endif)"};
  on_each_device([&](const Engine& engine, const Device& device) {
    const Buffer<float> out = device.zeros<float>(1);
    engine.kernel("#include \"cell.hpp\"\nvoid k(kiln::index i, float* out) { out[i] = Cell{3}.area; }", "k",
                  {.files = {header}})(device.stream(), range(1), out);
    CHECK(out.download()[0] == 3);
  });
}

TEST_CASE("the error for host code names its first line, who included it, and the guard") {
  if (!has_nvrtc()) return;
  const std::string code = "std::vector<int> read();\nstd::string name();\n";
  const auto with_mesh = [](const std::string& mesh) {
    return error_for("sm_90", "\n\n#include \"model.hpp\"",
                     {{"model.hpp", "#pragma once\n#include \"grid/mesh.hpp\"\n"},
                      {"grid/mesh.hpp", "#include <vector>\n\n\n" + mesh}});
  };
  const std::string error = with_mesh(code);
  CHECK_CONTAINS(error,
                 "The first host code is std::vector, at grid/mesh.hpp:4\n"
                 "  included from model.hpp:2\n"
                 "  included from source:3\n");
  CHECK_CONTAINS(error, "between #ifndef __KILN__ and #endif");
  for (const std::string guard : {"#ifndef __KILN__\n", "#ifndef __CUDACC_RTC__\n"}) {
    CHECK(with_mesh(guard + code + "#endif\n") == "(nothing was thrown)");
  }
}

TEST_CASE("each kind of host code is named") {
  if (!has_nvrtc()) return;
  for (const auto& [code, what] :
       {std::pair("#include <iostream>\nvoid f() { std::cout << 1; }", "std::cout"),
        {"#include <chrono>\nauto f() { return std::chrono::seconds(1); }", "std::chrono"},
        {"#include <vector>\nusing namespace std; vector<int> f();", "vector"},
        {"#include <cstdio>\nvoid f() { FILE* file; }", "FILE"},
        {"#include <cuda_runtime.h>\nvoid f(void* p) { cudaMemcpy(p, p, 1, {}); }", "cudaMemcpy"},
        {"\nvoid f() { throw 1; }", "exception handling"},
        {"\n#include <sys/socket.h>", "sys/socket.h"}}) {
    CHECK_CONTAINS(error_for("sm_90", code), "The first host code is " + std::string(what) + ", at source:2\n");
  }
}

TEST_CASE("the CPU names host code too") {
  if (!has_cpu()) return;
  CHECK_CONTAINS(error_for("cpu", "#include \"a.hpp\"", {{"a.hpp", "\nvoid f(void** p) { cudaMalloc(p, 1); }"}}),
                 "The first host code is cudaMalloc, at a.hpp:2\n  included from source:1\n");
  CHECK_CONTAINS(error_for("cpu", "void f() { throw 1; }"), "The first host code is exception handling");
}

TEST_CASE("host code in a header of the toolkit is mended at the user's include") {
  if (!has_nvrtc()) return;
  const std::string error = error_for("sm_90", "#include \"a.hpp\"", {{"a.hpp", "\n#include <thrust/host_vector.h>"}});
  CHECK_CONTAINS(error, "  included from a.hpp:2\n");
  CHECK_CONTAINS(error, "Put the #include at a.hpp:2 between");
}

TEST_CASE("an ordinary mistake isn't taken for host code") {
  const auto check = [](const char* target) {
    const std::string error = error_for(target, "int f() { return time + cudaish; }");
    CHECK_CONTAINS(error, "cudaish");
    CHECK_LACKS(error, "host code");
  };
  if (has_cpu()) check("cpu");
  if (has_nvrtc()) check("sm_90");
}

}  // namespace
}  // namespace kiln::test
