// What older versions of NVRTC and CCCL make hard. tests/nvrtc/versions runs the suite with them.
#include <kiln/kiln.hpp>

#include <bit>
#include <limits>

#include "tests/nvrtc/folded.h"
#include "tests/nvrtc/module.hpp"

KILN_SHARED(Corner, "folded.h", x, open);
KILN_SHARED(Folded, "folded.h", tag, side, count, corners, values);
KILN_SHARED(Fixed, "folded.h", count);

namespace kiln::test {
namespace {

/// The optimiser works each claim out, and one that is false leaves a call to an undefined function.
constexpr std::string_view claims = R"(
  template <int> void false_claim();
  #define CLAIM(...) if (!(__VA_ARGS__)) false_claim<__LINE__>()
  long bits(double x) { return __double_as_longlong(x); }
  int bits(float x) { return __float_as_int(x); }
)";

/// The error of planning the entry `k`, or "".
[[nodiscard]] std::string plan_error(std::string_view source, const auto&... arguments) try {
  const Engine engine({.disk_cache = false});
  (void)engine.kernel(concat(claims, source), "k", {.include_dirs = {KILN_NVRTC_TESTS_DIR}})
      .plan("sm_80", arguments...);
  return "";
} catch (const Error& error) {
  return error.what();
}

[[nodiscard]] bool compiles(std::string_view source) { return with_body("", source).compile().image.has_value(); }

template <class Float, class Bits>
void check_folded_values() {
  using Limits = std::numeric_limits<Float>;
  const std::vector<Float> values{Limits::infinity(),   -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN(),
                                  Limits::denorm_min(), -Limits::min() / 3,  Float(-0.0)};
  std::string body;
  for (std::size_t n = 0; n < values.size(); ++n) {
    body += concat("CLAIM(bits(v[", n, "]) == decltype(bits(v[0]))(", std::bit_cast<Bits>(values[n]), "UL));\n");
  }
  CHECK(plan_error(concat("void k(long, const auto& v) {", body, '}'), range(1), fold(values)) == "");
}

NVRTC_TEST("folded infinities, NaNs, subnormal numbers and negative zeros keep their bits") {
  check_folded_values<float, std::uint32_t>();
  check_folded_values<double, std::uint64_t>();
  CHECK_CONTAINS(plan_error("void k(long, float x) { CLAIM(bits(x) == 2); }", range(1), fold(1e-45F)), "false_claim");
}

NVRTC_TEST("a struct of the source's is built from a Record, or from raw bytes") {
  constexpr std::string_view source = "struct S { int n; float x; }; __global__ void k(S s) { CLAIM(s.n == 3); }";
  const auto with = [](int n) { return Record().add("n", fold(n)).add("x", 0.5F); };
  CHECK(plan_error(source, grid(1, 1), with(3)) == "");
  CHECK_CONTAINS(plan_error(source, grid(1, 1), with(4)), "false_claim");
  CHECK(plan_error("struct S { int n; float x; }; __global__ void k(S) {}", grid(1, 1), raw(0.5)) == "");
}

NVRTC_TEST("a folded KILN_SHARED struct keeps every member") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Folded folded{'t',
                      Side::left,
                      -5'000'000'000,
                      {{0.1F, true}, {-3e38F, false}},
                      {{1e308, -1e-310, 0}, {-infinity, 1.0 / 3, 1e-300}}};
  CHECK(plan_error(R"(void k(long, const auto& f) {
    CLAIM(f.tag == 't' && f.side == Side::left && f.count == -5000000000);
    CLAIM(f.corners[0].x == 0.1F && f.corners[0].open && f.corners[1].x == -3e38F && !f.corners[1].open);
    CLAIM(f.values[0][0] == 1e308 && f.values[0][1] == -1e-310 && bits(f.values[0][2]) == 0);
    CLAIM(f.values[1][0] == -HUGE_VAL && f.values[1][1] == 1.0 / 3 && f.values[1][2] == 1e-300);
  })",
                   range(1), fold(folded)) == "");
}

NVRTC_TEST("what only a bit cast can fold is refused by name where NVRTC has none") {
  const std::string payload = plan_error("void k(long, float x) { CLAIM(bits(x) == 0x7FC00123); }", range(1),
                                         fold(std::bit_cast<float>(0x7FC00123)));
  const std::string_view source = "void k(long, const auto& f) { (void)f.count; }";
  const std::string constant = plan_error(source, range(1), fold(Fixed{3}));
  CHECK(plan_error(source, range(1), Fixed{3}) == "");
  if (compiles("static_assert(__has_builtin(__builtin_bit_cast));")) {
    CHECK(payload + constant == "");
  } else {
    CHECK_CONTAINS(payload, "folding_a_NaN_with_a_payload_needs_NVRTC");
    CHECK_CONTAINS(constant, "a const member needs NVRTC");
  }
}

NVRTC_TEST("reductions and private arrays compile, in debug code too") {
  for (const char* debug : {"0", "1"}) {
    const ScopedEnv setting("KILN_DEBUG", debug);
    CHECK(plan_error(R"(double k(long i, long j, const auto& work) {
      auto more = kiln::local<float>(j);
      kiln::check(work[i].open, "closed");
      return more[i] + work[j].x;
    })",
                     range(9, 9).arena(64), kiln::min<double>, scratch<Corner>(100)) == "");
  }
}

NVRTC_TEST("each standard header gives its names, or says that the toolkit lacks them") {
  struct Use {
    const char* header;
    const char* name;
    const char* expression;
    const char* needs = "cstdint";  ///< What the toolkit must have in cuda/std/.
  };
  std::string includes;
  std::string body;
  for (const auto& [header, name, expression, needs] : std::initializer_list<Use>{
           {"algorithm", "count", "std::count(out, out + i, 1.F)", "__algorithm/count.h"},
           {"array", "array", "std::array{out[0], out[1]}[i]"},
           {"atomic", "atomic_ref", "std::atomic_ref(*(int*)out).fetch_add(1)"},
           {"bit", "popcount", "std::popcount(uint64_t(i))"},
           {"bitset", "bitset", "std::bitset<9>(i).count()", "bitset"},
           {"complex", "complex", "std::abs(std::complex(out[0], out[1]))"},
           {"concepts", "integral", "std::integral<int>", "concepts"},
           {"cstddef", "byte", "int(std::byte(i))"},
           {"functional", "plus", "std::plus<>()(i, 1)"},
           {"iterator", "distance", "std::distance(out, out + i)"},
           {"limits", "numeric_limits", "std::numeric_limits<int64_t>::max() + std::numeric_limits<float>::infinity()"},
           {"mdspan", "mdspan", "std::mdspan(out, 4, 4).extent(1)", "mdspan"},
           {"memory", "addressof", "*std::addressof(i)", "memory"},
           {"numeric", "accumulate", "std::accumulate(out, out + i, 0.F)", "numeric"},
           {"optional", "optional", "std::optional<long>(i).value_or(1)", "optional"},
           {"ratio", "kilo", "std::kilo::num"},
           {"span", "span", "std::span<float>(out, 4).back()", "span"},
           {"tuple", "make_tuple", "std::get<1>(std::make_tuple(1, i))"},
           {"type_traits", "is_signed_v", "std::is_signed_v<int>"},
           {"utility", "make_pair", "std::make_pair(1, i).second"},
           {"variant", "variant", "std::variant<long, char>(i).index()", "variant"}}) {
    const std::string include = concat("#include <", header, ">\n");
    const std::string statement = concat("out[i] += ", expression, ";\n");
    includes += include;
    if (has_cccl_header(needs)) {
      body += statement;
    } else {
      CHECK_CONTAINS(with_body(statement, include).compile().log,
                     concat("std::", name, " of <", header, "> is missing"));
    }
  }
  body += R"(
    static_assert(std::is_same_v<cuda::std::int64_t, long> && std::is_same_v<decltype(INT64_MAX), long>);
    const auto [x, y] = std::make_tuple(1, out[1]);
    auto [z, w] = std::make_pair(x, y);
    auto [u, v] = make_float2(z, w);
    out[0] = u + v;)";
  const backend::CompileResult result = with_body(body, includes).compile();
  CHECK_MESSAGE(result.image, result.log);
}

NVRTC_TEST("a name that the toolkit may lack is no error unless the kernel means it") {
  (void)with_body("int span = 1, exchange = 2, in_range = 3, count = 4; out[i] = span + exchange + in_range + count;",
                  "#include <algorithm>\n#include <span>\n#include <utility>\nusing namespace std;")
      .build();
}

NVRTC_TEST("line information for sm_90 is there, or is said to be missing") {
  Module module = with_body("set(out + i);", "__noinline__ void set(float* p) { *p = 1; }");
  module.job.options = {"-lineinfo"};
  const backend::CompileResult result = module.compile();
  REQUIRE(result.image);
  CHECK((result.assembly.find(".loc") == npos) == (result.log.find("no line information") != npos));
}

NVRTC_TEST("the toolkit's and CCCL's own headers can be included directly") {
  (void)with_body(R"(
    cuda::atomic_ref<uint64_t>(*(uint64_t*)out) += cuda::std::get<0>(cuda::std::tuple<long>(i));
    out[cooperative_groups::this_thread_block().thread_rank()] = __half(out[9]);)",
                  "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n#include <cuda_pipeline.h>\n"
                  "#include <cuda/atomic>\n#include <cuda/std/tuple>\n#include <cstdint>")
      .build();
}

}  // namespace
}  // namespace kiln::test
