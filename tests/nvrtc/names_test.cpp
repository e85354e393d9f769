#include <array>

#include "engine/backends/cuda/nvrtc_library.hpp"
#include "tests/nvrtc/module.hpp"

namespace kiln::test {
namespace {

/// Checks that NVRTC compiles these declarations by itself, and that it does so after kiln's prelude too.
void check_like_bare_nvrtc(const std::string& source) {
  std::vector<std::string> flags{"--gpu-architecture=sm_90", "--std=c++17"};
  for (const auto& folder : cuda::find_nvrtc()->headers.folders()) flags.push_back("-I" + folder.string());
  const cuda::NvrtcLibrary& nvrtc = cuda::NvrtcLibrary::open(cuda::find_nvrtc()->path);
  if (nvrtc.is_at_least(12, 9)) flags.emplace_back("--no-cache");
  const cuda::NvrtcLibrary::Output bare = nvrtc.compile(source + '\n', {}, flags);
  REQUIRE_MESSAGE(bare.compiled, source, bare.log);
  const backend::CompileResult result = with_body("", source).compile();
  CHECK_MESSAGE(result.image, source, result.log);
}

NVRTC_TEST("a source may declare any name that kiln provides, in any way") {
  constexpr std::array names{"int8_t", "uint32_t", "int64_t", "uintptr_t",  "M_PI",     "M_SQRT2", "INFINITY",
                             "NAN",    "HUGE_VAL", "FP_NAN",  "fpclassify", "isnormal", "isless",  "clamp"};
  for (const std::string_view form : {
           "typedef long long NAME; __device__ NAME use_NAME(NAME x) { return x; }",
           "struct NAME { int x; }; __device__ int use_NAME(NAME v) { return v.x; }",
           "__device__ float NAME; __device__ float use_NAME() { return NAME; }",
           "enum { NAME = 77 }; static_assert(NAME == 77);",
           "__device__ constexpr int NAME(int) { return 77; } static_assert(NAME(1) == 77);",
           "template <class T> __device__ constexpr int NAME(T) { return 77; } static_assert(NAME(1) == 77);",
           "template <class T> struct NAME { T x; }; __device__ int use_NAME(NAME<int> v) { return v.x; }",
           "namespace NAME { constexpr int x = 77; } static_assert(NAME::x == 77);",
           "namespace lib { constexpr int NAME = 77; } using namespace lib; static_assert(NAME == 77);",
           "namespace lib { typedef char NAME[77]; } using lib::NAME; static_assert(sizeof(NAME) == 77);",
           "namespace std { typedef char NAME[77]; } static_assert(sizeof(std::NAME) == 77);",
           "#ifndef NAME\n#define NAME 77\n#endif\nstatic_assert(NAME == 77);",
       }) {
    std::string source;
    for (const char* name : names) source += replace_all(form, "NAME", name) + '\n';
    check_like_bare_nvrtc(source);
  }
}

NVRTC_TEST("a source may bring its own overloads, and its own part of the standard library") {
  check_like_bare_nvrtc(R"(
    template <class A, class B> __device__ constexpr int min(A, B) { return 77; }
    template <class T> __device__ constexpr int sqrt(T) { return 77; }
    __device__ constexpr int pow(int, int) { return 77; }
    static_assert(min(1, 2.0) == 77 && sqrt(4) == 77 && pow(1, 2) == 77);)");
  check_like_bare_nvrtc(R"(
    namespace std {
    template <class T> __device__ constexpr const T& max(const T& a, const T&) { return a; }
    __device__ constexpr float sqrt(float) { return 77; }
    __device__ constexpr bool isnan(float) { return true; }
    template <class T> struct numeric_limits { static constexpr int digits = 77; };
    }
    static_assert(std::max(1, 2) == 1 && std::sqrt(1.F) == 77 && std::isnan(1.F));
    static_assert(std::numeric_limits<int>::digits == 77);)");
}

NVRTC_TEST("a source may count on the integers that the toolkit's headers have under bare NVRTC") {
  check_like_bare_nvrtc(
      "#include <cuda/std/cstdint>\ntypedef unsigned long long uint64_t;\n"
      "__device__ void f(cuda::std::uint64_t* p) { uint64_t* q = p; *q = 0; }");
  check_like_bare_nvrtc("#include <cuda/std/cstdint>\n__device__ void f(cuda::std::uint64_t* p) { atomicAdd(p, 1); }");
}

NVRTC_TEST("a source that asks for a host header finds none") {
  check_like_bare_nvrtc("#if __has_include(<vector>)\n#include <vector>\nstd::vector<int> f();\n#endif");
}

NVRTC_TEST("<cuda.h> gives its version and its types") {
  (void)with_body("out[i] = sizeof(CUdeviceptr) + CUDA_ERROR_INVALID_VALUE;", R"(
    #include <cuda.h>
    #if CUDA_VERSION / 1000 != __CUDACC_VER_MAJOR__
    #error the version is wrong
    #endif
    static_assert(sizeof(CUtensorMap) == 128 && alignof(CUtensorMap) >= 64);)")
      .build();
}

NVRTC_TEST("a constant whose address is taken is no variable of the module") {
  CHECK(!with_body("out[i] = std::min(M_PI, double(out[i]));").build().image->has_writable_globals);
}

}  // namespace
}  // namespace kiln::test
