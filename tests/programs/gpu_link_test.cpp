// Linking what nvcc compiled.

#include "tests/programs/fixtures.hpp"
#include "tests/tool/sandbox.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view caller =
    "__device__ int triple(int); __global__ void f(int* out) { *out = triple(*out + 7); }";

[[nodiscard]] std::string gpu_target(const Engine& engine) {
  return has_gpu() ? engine.device("cuda").target() : "sm_90";
}

/// Compiles lib.cu to `output`, and says whether it could.
[[nodiscard]] bool run_nvcc(const TempDir& dir, Strings options, const std::string& output) {
  options.insert(options.begin(), {KILN_NVCC, "-rdc=true", "lib.cu", "-o", output});
  const std::string said = Process(dir.path(), options, {}).output();
  if (!said.ends_with("[ok]"))
    std::printf("skipped, linking %s, which nvcc didn't build: %s\n", output.c_str(), said.c_str());
  return said.ends_with("[ok]");
}

TEST_CASE("a kernel links with each kind of file that nvcc makes") {
  if (!has_nvrtc() || !has_nvjitlink()) return;
  const Engine engine({.disk_cache = false});
  const std::string target = gpu_target(engine);
  const std::string arch = "-arch=" + target;
  const std::string lto = "-arch=lto_" + target.substr(3);
  const TempDir dir;
  dir.write("lib.cu", "__device__ int triple(int x) { return 3 * x; }");
  for (const auto& [name, options] :
       std::vector<std::pair<std::string, Strings>>{{"lib.ptx", {arch, "-ptx"}},
                                                    {"lib.cubin", {arch, "-cubin"}},
                                                    {"lib.fatbin", {arch, "-fatbin"}},
                                                    {"lib.o", {arch, "-c"}},
                                                    {"lib.a", {arch, "-lib"}},
                                                    {"lib.ltoir", {arch, "-dlto", "-ltoir"}},
                                                    {"lto.o", {lto, "-c"}}}) {
    CAPTURE(name);
    if (!run_nvcc(dir, options, name)) continue;
    const KernelOptions in_memory{.files = {{name, contents_of(dir.path() / name)}}, .link = {name}};
    CHECK(engine.kernel(caller, "f", in_memory).plan(target, one_thread, Buffer<int>()).registers > 0);
    if (has_gpu())
      CHECK(result_of(engine.kernel(caller, "f", {.link = {dir.path() / name}}), engine.device("cuda")) == 21);
  }
}

TEST_CASE("machine code that uses a variable of the program is refused") {
  if (!has_nvrtc() || !has_nvjitlink()) return;
  const TempDir dir;
  dir.write("lib.cu", "extern __device__ int factor; __device__ int triple(int x) { return factor * x; }");
  if (!run_nvcc(dir, {"-arch=sm_90", "-cubin"}, "lib.cubin")) return;
  const Kernel kernel =
      Engine().kernel("__device__ int factor;" + std::string(caller), "f", {.link = {dir.path() / "lib.cubin"}});
  CHECK_CONTAINS(error_of([&] { return kernel.plan("sm_90", one_thread, Buffer<int>()); }),
                 "lib.cubin can't reach the program's variable factor");
}

TEST_CASE("damaged PTX and damaged machine code are errors") {
  if (!has_nvrtc() || !has_nvjitlink()) return;
  for (const MemoryFile& file : {MemoryFile{"bad.ptx", "nonsense"}, MemoryFile{"bad.ptx", ".global .u32 x = {"},
                                 MemoryFile{"bad.a", "!<arch>\n" + std::string(200, 'x')}}) {
    const Kernel kernel = Engine().kernel(caller, "f", {.files = {file}, .link = {file.name}});
    CHECK_CONTAINS(error_of([&] { return kernel.plan("sm_90", one_thread, Buffer<int>()); }), file.name);
  }
}

}  // namespace
}  // namespace kiln::test
