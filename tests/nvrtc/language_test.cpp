#include "engine/backends/cuda/abi.hpp"
#include "tests/nvrtc/module.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view same = R"(
  template <class A, class B> constexpr bool same = false;
  template <class A> constexpr bool same<A, A> = true;
  #define GIVES(T, ...) static_assert(same<decltype(__VA_ARGS__), T>)
)";

/// Needs no GPU: the optimiser works each claim out, and one that is false leaves a call to an undefined function.
void check_claims(std::initializer_list<std::string_view> claims, std::string_view before = "") {
  std::string body;
  int number = 0;
  for (const std::string_view claim : claims) body += concat("if (!(", claim, ")) false_claim<", number++, ">();\n");
  (void)with_body(body, concat(before, "\ntemplate <int> void false_claim();")).build();
}

NVRTC_TEST("a false claim fails to compile, so the tests of claims can fail") {
  const Module module = with_body("if (!(std::abs(-2) == 3)) false_claim<7>();", "template <int> void false_claim();");
  CHECK_CONTAINS(module.compile().log, "false_claim<7>");
}

NVRTC_TEST("CUDA's annotations all work") {
  Module module{.source = R"(
    __host__ float a(float x) { return x + 1; }
    __host__ __device__ __forceinline__ float b(float x) { return a(x); }
    static __device__ __noinline__ float c(float x) { return b(x); }
    inline float d(float x) { return c(x); }
    template <int N> static __global__ void other(float* p) { *p = N; }
    extern "C" __global__ void __launch_bounds__(256, 2) k(const __grid_constant__ long i, float* __restrict__ out) {
      extern __shared__ float4 tile[];
      tile[threadIdx.x] = make_float4(d(out[i]), 0, 0, 0);
      __syncthreads();
      out[i] = __shfl_down_sync(~0U, tile[0].x, 1) + dim3(blockDim).x + float(__int128(i) >> 3);
      other<2>(out);
    })"};
  CHECK_CONTAINS(module.build().assembly, "bar.sync");
  CHECK_CONTAINS(with_body("out[i] = tex1Dfetch<float>(cudaTextureObject_t(i), 0);").build().assembly, "tex.1d");
}

NVRTC_TEST("math and integers have the host's types, with and without includes") {
  const std::string_view body = R"(
    static_assert(same<std::int64_t, long> && same<uint64_t, std::size_t> && same<kiln::index, int64_t>);
    static_assert(INFINITY > 3e38F && NAN != NAN && M_PI > 3.14159 && M_PI < 3.1416);
    GIVES(float, std::sqrt(2.F)); GIVES(double, std::sqrt(2)); GIVES(double, exp(i)); GIVES(float, std::erf(2.F));
    GIVES(double, std::pow(2, 2)); GIVES(double, pow(2.F, 2.0)); GIVES(float, std::fmax(1.F, 2.F));
    GIVES(double, std::fma(1, 2.F, 3)); GIVES(float, std::fma(1.F, 2.F, 3.F)); GIVES(double, std::fmod(i, 2));
    GIVES(bool, std::isnan(2.F)); GIVES(bool, std::signbit(2)); GIVES(long, std::abs(i)); GIVES(float, std::abs(2.F));
    GIVES(long, min(i, 0)); GIVES(float, max(2.F, 0)); GIVES(const long&, std::min(i, i)); GIVES(long, std::lround(2));
    GIVES(float, std::lerp(1.F, 2.F, 3.F)); GIVES(double, std::lerp(1.F, 2, 3.F)); GIVES(double, std::ldexp(1, 2));
    int quotient = 0;
    out[i] = std::hypot(1, 2, out[0]) + std::remquo(i, 2, &quotient) + std::sqrtf(2) + sqrt(out[1]) + isnan(i);)";
  (void)with_body(body, same).build();
  (void)with_body(body, concat("#include <cmath>\n#include <math.h>\n#include <cstdint>\nusing namespace std;", same))
      .build();
  (void)with_body("out[i] = CALL(sq, rt)(i);", "#define CALL(a, b) std::a##b").build();
}

NVRTC_TEST("what kiln adds to the library gives the right values") {
  check_claims({"min(-1L, 0) == -1",
                "max(0.5F, 0) == 0.5F",
                "std::min({3, 1, 2}) == 1",
                "std::max({3, 4, 2}) == 4",
                "std::clamp(7, 1, 5) == 5",
                "std::max(1, 2, [](int a, int b) { return a > b; }) == 1",
                "std::lerp(2.0, 4.0, 0.25) == 2.5",
                "std::lerp(-2.0, 4.0, 1) == 4",
                "std::floor(7) == 7",
                "std::fpclassify(1e-40F) == FP_SUBNORMAL",
                "std::isnormal(1e-40)",
                "!std::isnormal(INFINITY)",
                "std::isunordered(NAN, 1)",
                "std::strlen(\"abc\") == 3",
                "std::strcmp(\"ab\", \"abc\") < 0",
                "std::memcmp(\"b\", \"a\", 1) > 0",
                "offsetof(Pair, second) == 8",
                "INT64_MIN < 0 && INT64_MAX + 1UL == 1UL << 63",
                "FLT_MAX == 3.40282347e+38F && FLT_EPSILON == 1.1920929e-7F",
                "DBL_MAX == 1.7976931348623157e308",
                "DBL_MIN == 2.2250738585072014e-308",
                "INT_MIN == -INT_MAX - 1 && UINT_MAX + 1 == 0"},
               "#include <algorithm>\n#include <cassert>\n#include <cfloat>\n#include <climits>\n#include <cstddef>\n"
               "#include <stdint.h>\n#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n"
               "struct Pair { char first; double second; };");
}

NVRTC_TEST("the user's own names don't clash") {
  check_claims(
      {"min(1.F, 2.F) == 1", "clamp(9) == 5", "lerp(1, 2) == 3", "y1 + j0 + index + entry == 10", "check(Grid{})"}, R"(
    inline float min(float a, float b) { return a < b ? a : b; }
    template <class T> T clamp(T x) { return x > 5 ? 5 : x; }
    float lerp(float a, float b) { return a + b; }
    constexpr int y1 = 1, j0 = 2, index = 3, entry = 4;
    struct Grid {};
    bool check(Grid) { return true; })");
  (void)with_body("out[i] = y1(out[0]);").build();
}

NVRTC_TEST("assert follows NDEBUG") {
  CHECK_CONTAINS(with_body("assert(i > 0);", "#include <cassert>").build().assembly, "__assertfail");
  CHECK_LACKS(with_body("assert(i > 0);", "#define NDEBUG\n#include <assert.h>").build().assembly, "__assertfail");
}

NVRTC_TEST("atomics take every type, in both spellings") {
  const std::string ptx =
      with_body("all<int, unsigned, long, unsigned long, long long, unsigned long long, float, double>(out);",
                concat(same, R"(
    template <class T> void one(T* p) {
      GIVES(T, kiln::atomic_add(p, 1));
      p[9] = kiln::atomic_add(p[0], 1.0) + kiln::atomic_min(&p[1], 2) + kiln::atomic_max(p[2], 3) +
             kiln::atomic_cas(p + 3, 4, 5) + kiln::atomic_add(kiln::Span<T>{p, 1}, 1) + kiln::atomic_add((volatile T*)p, 1);
    }
    template <class... T> void all(void* p) { (one(static_cast<T*>(p)), ...); })"))
          .build()
          .assembly;
  for (const char* operation :
       {"add.u32", "add.u64", "add.f32", "add.f64", "min.s32", "min.u32", "max.s64", "max.u64", "cas.b32", "cas.b64"}) {
    CHECK_CONTAINS(ptx, concat(".global.", operation));
  }
  // Floats are compared as floats: as integers, the negative ones would be in reverse order.
  const std::string least = with_body("kiln::atomic_min(out[i], -1.5);").build().assembly;
  CHECK_CONTAINS(least, "0fBFC00000");
  CHECK_LACKS(least, "atom.global.min");
  for (const char* misuse : {"kiln::atomic_add((const float*)out, 1);", "kiln::atomic_add((short*)out, 1);"}) {
    CHECK_CONTAINS(with_body(misuse).compile().log, "writable integer of 32 or 64 bits");
  }
  CHECK_CONTAINS(with_body("kiln::atomic_add(out[0] + 1, 1);").compile().log, "a variable or its address");
}

NVRTC_TEST("only a module that calls check has the fault sink, and its layout is the host's") {
  const std::string layout = concat("static_assert(sizeof(__kiln_fault_report) == ", sizeof(cuda::FaultReport), ");");
  const std::string ptx = with_body("kiln::check(out[i] > 0, \"dry\");", layout).build().assembly;
  CHECK_CONTAINS(ptx, concat(cuda::fault_sink_symbol, '[', sizeof(cuda::FaultSink), ']'));
  CHECK_CONTAINS(ptx, "membar.sys");
  CHECK_CONTAINS(ptx, "exit;");
  CHECK_LACKS(with_body("int check = 1; out[i] = check;").build().assembly, "__kiln_sink");
}

NVRTC_TEST("a span that was read from constant or global memory leads to global memory") {
  Module module{
      .source = "using S = kiln::Span<float>; void k(long i, const S& a, const S& b) { a[i] = b[i]; b[0] = a[1]; }"};
  module.entry.constant_bytes = 16;
  module.call = "k(__index..., *(const S*)__bank, *(const S*)__spill)";
  const std::string ptx = module.build().assembly;
  CHECK_CONTAINS(ptx, "st.global.f32");
  CHECK_LACKS(ptx, "ld.f32");
  CHECK_LACKS(ptx, "st.f32");
}

NVRTC_TEST("a standard header costs nothing unless the source names something from it") {
  const auto reads_cccl = [](std::string_view body, std::string_view before) {
    const std::string source = concat("#include <algorithm>\n#include <limits>\n#include <numbers>\n", before,
                                      "\n#ifdef _LIBCUDACXX_CUDA_API_VERSION\n__constant__ int cccl_was_read;\n#endif");
    return with_body(body, source).build().assembly.find("cccl_was_read") != std::string::npos;
  };
  CHECK(!reads_cccl("out[i] = clamp(out[i], 0.F, numbers::pi_v<float>);", "using namespace std;"));
  CHECK(reads_cccl("out[i] = STD(numeric_limits)<float>::max();", "#define STD(name) std::name"));
}

RECENT_CCCL_TEST("the standard headers work together, under std and with a using-directive") {
  std::string includes;
  for (const char* header : {"climits",  "tuple", "algorithm",   "cfloat",           "complex", "array",   "bit",
                             "concepts", "cmath", "functional",  "initializer_list", "limits",  "numbers", "numeric",
                             "optional", "span",  "type_traits", "utility",          "cstdint", "variant"}) {
    includes += concat("#include <", header, ">\n");
  }
  (void)with_body(R"(
    static_assert(is_same_v<cuda::std::int64_t, long> && is_same_v<decltype(INT64_MAX), int64_t> && integral<long>);
    static_assert(numeric_limits<float>::max() == FLT_MAX && popcount(7U) == 3 && gcd(4, 6) == 2);
    static_assert([] { array a{2, 3, 1}; sort(a.begin(), a.end(), greater<>()); return a == array{3, 2, 1}; }());
    static_assert(tuple_size<tuple<int, int>>::value == 2 && optional<int>(3).value_or(1) == 3);
    array<float, 3> a{1, out[1], 2};
    const auto [x, y] = make_tuple(a[0], get<1>(a));
    complex<float> z = exp(complex(x, y)) * std::sqrt(complex(y, x));
    const kiln::Complex<float> w = z;
    swap(a[0], a[2]);
    out[i] = sqrt(x) + abs(y) + std::abs(z) + min(x, y) + isnan(x) + w.real() + numbers::pi + INFINITY +
             accumulate(begin(a), end(a), 0.F) + span(a).back() + get<int>(variant<int, char>(1));)",
                  includes + "using namespace std;")
      .build();
}

RECENT_CCCL_TEST("the toolkit's headers and CUB work with an unmodified kernel") {
  Module module{.source = R"(
    #include <cuda_runtime.h>
    #include <cuda_fp16.h>
    #include <cooperative_groups.h>
    #include <cuda_pipeline.h>
    #include <cub/block/block_reduce.cuh>
    #include <climits>
    #include <cstdint>
    template <int N = 128>
    __global__ void __launch_bounds__(N) k(float* out) {
      using Reduce = cub::BlockReduce<std::int64_t, N>;
      __shared__ typename Reduce::TempStorage storage;
      out[cooperative_groups::this_thread_block().thread_rank()] = Reduce(storage).Sum(int(__half(out[1])));
    })"};
  module.entry.form.rank = 0;
  // The CUB of CUDA 12.9 warns about itself.
  const backend::CompileResult result = module.compile();
  REQUIRE_MESSAGE(result.image, result.log);
  CHECK(result.image->shared_bytes > 0);
}

}  // namespace
}  // namespace kiln::test
