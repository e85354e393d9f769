#include <chrono>
#include <cstdlib>

#include "engine/backends/cuda/nvrtc_search.hpp"
#include "engine/support/environment.hpp"
#include "tests/nvrtc/module.hpp"

namespace kiln::test {
namespace {

/// Stand-ins for NVRTC 13.0 in nvrtc/lib, and for toolkits' headers.
struct Installation {
  TempDir dir;
  std::filesystem::path library = dir.write("nvrtc/lib/libnvrtc.so.13", "\177ELF");
  std::filesystem::path builtins = dir.write("nvrtc/lib/libnvrtc-builtins.so.13.0", "");
  int lookups = 0;

  void put_headers(const std::string& root, int cuda, int cccl) {
    for (const auto& [name, text] : {std::pair<std::string, std::string>{"cuda_fp16.h", ""},
                                     {"cuda_runtime_api.h", concat("#define CUDART_VERSION  ", cuda, '\n')},
                                     {"cccl/cuda/std/cstdint", ""},
                                     {"cccl/cuda/std/__cccl/version.h", concat("#define CCCL_VERSION ", cccl, '\n')}}) {
      std::filesystem::last_write_time(dir.write(concat(root, "/include/", name), text), {});
    }
  }

  /// A process looks once for each setting, so each call spells the path in a new way.
  [[nodiscard]] std::string identity(const std::string& home) {
    const ScopedEnv cuda_home("CUDA_HOME", (dir.path() / home).string());
    const ScopedEnv setting("KILN_NVRTC", std::string(static_cast<std::size_t>(++lookups), '/') + library.string());
    return cuda::make_compiler("sm_90")->identity().value_or("");
  }
};

TEST_CASE("headers that came with NVRTC add nothing to its identity, and an upgrade beside it does") {
  Installation cuda;
  cuda.put_headers("nvrtc", 13'000, 3'000'001);
  cuda.put_headers("other", 13'010, 3'001'000);
  const std::string plain =
      concat("nvrtc-4-", std::filesystem::last_write_time(cuda.library).time_since_epoch().count());
  CHECK(cuda.identity("other") == plain);
  cuda.put_headers("nvrtc", 13'000, 3'001'000);
  const std::string later_cccl = cuda.identity("other");
  CHECK(later_cccl != plain);
  cuda.put_headers("nvrtc", 13'000, 3'001'004);
  CHECK(cuda.identity("other") != later_cccl);
  cuda.put_headers("nvrtc", 13'010, 3'000'001);
  CHECK(cuda.identity("other") != plain);
}

TEST_CASE("headers from elsewhere are part of the identity, wherever they lie") {
  Installation cuda;
  for (const char* home : {"one", "copy", "edited"}) cuda.put_headers(home, 13'000, 3'000'001);
  cuda.put_headers("later", 13'000, 3'001'000);
  cuda.dir.write("edited/include/cccl/cuda/std/cstdint", "");
  cuda.dir.write("copy/include/zlib.h", "");
  const std::string one = cuda.identity("one");
  CHECK(cuda.identity("copy") == one);
  CHECK(cuda.identity("later") != one);
  CHECK(cuda.identity("edited") != one);
}

TEST_CASE("the search passes over a broken NVRTC and a partial one" *
          doctest::skip(!has_nvrtc() || !environment_text("KILN_NVRTC").empty())) {
  const TempDir dir;
  dir.write("libnvrtc.so.13", "");
  dir.write("libnvrtc-builtins.so.13.0", "");
  dir.write("libnvrtc.so.12", "\177ELF");
  // The loader reads its path when a process starts, so a copy of this program does the compile.
  const ScopedEnv path("LD_LIBRARY_PATH", concat(dir.path().string(), ':', environment_text("LD_LIBRARY_PATH")));
  const ScopedEnv self("PROGRAM", std::filesystem::read_symlink("/proc/self/exe").string());
  // NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe)
  CHECK(std::system(R"("$PROGRAM" --test-case='assert follows NDEBUG' | grep -q ' 1 passed | 0 failed')") == 0);
}

}  // namespace
}  // namespace kiln::test
