#include <future>
#include <vector>

#include "engine/backends/cuda/abi.hpp"
#include "engine/source/header_set.hpp"
#include "engine/support/elf_build_id.hpp"
#include "tests/nvrtc/module.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a malformed architecture is refused by name") {
  if (!has_nvrtc()) MESSAGE("NVRTC is not installed: the cases that compile are skipped");
  for (const char* arch :
       {"", "90", "sm_", "sm90", "SM_90", "sm_9", "sm_090", "sm_90 ", "sm_90ab", "sm_-90", "sm_90 -G"}) {
    CHECK_CONTAINS(error_of([&] { return cuda::make_compiler(arch); }), concat('"', arch, "\" is no GPU architecture"));
  }
  CHECK(cuda::make_compiler("sm_90a")->target() == "sm_90a");
}

TEST_CASE("without NVRTC there is no identity, and a compile says what to do") {
  const ScopedEnv setting("KILN_NVRTC", "/nowhere/libnvrtc.so.13");
  CHECK(!cuda::make_compiler("sm_90")->identity());
  CHECK_CONTAINS(error_of([] { return with_body("").compile(); }), "KILN_NVRTC is \"/nowhere/libnvrtc.so.13\"");
}

TEST_CASE("a file that is no library has an identity of its own, and fails only when it is loaded") {
  const TempDir dir;
  std::vector<std::optional<std::string>> identities;
  for (const char* name : {"short", "much longer"}) {
    const ScopedEnv setting("KILN_NVRTC", dir.write(name, name).string());
    identities.push_back(cuda::make_compiler("sm_90")->identity());
    REQUIRE(identities.back());
    CHECK_CONTAINS(error_of([] { return with_body("").compile(); }), "can't load NVRTC");
  }
  CHECK(identities[0] != identities[1]);
}

TEST_CASE("a build ID is read from the file") { CHECK(kiln::elf_build_id("/proc/self/exe") == "0123456789abcdef"); }

NVRTC_TEST("an unsupported architecture is refused with a list of the supported ones, and a newer one gets PTX") {
  Module module = with_body("out[i] = 1;");
  for (const char* arch : {"sm_20", "sm_91", "sm_80a", "sm_999"}) {
    module.arch = arch;
    const std::string error = error_of([&] { return module.compile(); });
    CHECK_CONTAINS(error, concat("can't compile for ", arch));
    CHECK_CONTAINS(error, "sm_86, sm_87");
  }
  module.arch = "sm_149";
  CHECK_CONTAINS(module.build().image->code, ".entry test_entry");
  module.arch = "sm_90a";
  const backend::CompileResult result = module.build();
  CHECK(result.image->code.starts_with("\177ELF"));
  CHECK_CONTAINS(result.assembly, ".target sm_90a");
}

NVRTC_TEST("the entry point has the parameters of the ABI, and reads them in place") {
  Module module{.source =
                    "void k(long i, long j, long l, long m, float* out, const float* a, const float* b) {"
                    "  out[i + j + l] = a[m] + b[m]; }"};
  module.entry = {"test_entry", {.rank = 4, .max_threads = 128, .min_blocks = 3}, 4'008, 256};
  module.call = "k(__index..., *(float* const*)__params, (const float*)(__params + 8), (const float*)__bank)";
  const backend::CompileResult result = module.build();
  for (const char* part : {"test_entry_param_0[48]", ".align 16 .b8 test_entry_param_3[4016]", ".maxntid 128",
                           ".minnctapersm 3", "%ctaid.z", "div.u32"}) {
    CHECK_CONTAINS(result.assembly, part);
  }
  CHECK_CONTAINS(result.assembly, concat(".const .align 16 .b8 ", cuda::bank_symbol, "[256]"));
  CHECK(result.image->local_bytes == 0);
}

NVRTC_TEST("all of parameter space can be used, and no more") {
  Module module = with_body("out[i] = 1;");
  const std::size_t room = cuda::make_compiler("sm_90")->max_param_bytes() - backend::engine_param_bytes;
  module.entry.param_bytes = room / backend::space_alignment * backend::space_alignment;
  CHECK(module.compile().image);
  module.entry.param_bytes += backend::space_alignment;
  CHECK(!module.compile().image);
}

NVRTC_TEST("a grid has no indices, and no macro of the user's reaches the entry point") {
  Module module{.source = R"(
    void k(float* out) { out[threadIdx.x] = 1; }
    #define global ?
    #define constant ?
    #define grid_constant ?
    #define launch_bounds ?
    #define aligned ?
    #define x ?
    #define begin ?
  )"};
  module.entry = {"test_entry", {.rank = 0, .max_threads = 64}, 8, 16};
  CHECK_LACKS(module.build().assembly, "%ctaid");
  module.entry.form.rank = 2;
  module.call = "k(*(float* const*)__params)";
  CHECK_CONTAINS(module.build().assembly, "%ctaid.y");
}

NVRTC_TEST("registers, stack and shared memory are reported") {
  const backend::CompileResult result = with_body(R"(
    __shared__ float tile[100];
    tile[i] = deep(out, i);
    __syncthreads();
    out[i] = tile[99 - i];)",
                                                  R"(
    __noinline__ float deep(const float* from, long i) {
      volatile float own[64];
      for (int n = 0; n < 64; ++n) own[n] = from[n];
      return own[i];
    })")
                                            .build();
  CHECK(result.image->registers >= 8);
  CHECK(result.image->shared_bytes == 400);
  CHECK(result.image->local_bytes >= 256);
  CHECK(result.image->local_bytes < 512);
}

NVRTC_TEST("a failed compile says why") {
  backend::CompileResult result = with_body("\nnonsense(i);").compile();
  CHECK(!result.image);
  CHECK_CONTAINS(result.log, "user.cu(3): error: identifier \"nonsense\" is undefined");

  result = with_body("out[i] = sea::depth(1, 2);", "namespace sea { float depth(int, double); }").compile();
  CHECK(!result.image);
  CHECK_CONTAINS(result.log, "sea::depth(int, double) is called but defined nowhere");

  CHECK(with_body("", "#include \"no/such.h\"").compile().missing_header == "no/such.h");

  Module module = with_body("out[i] = own[i];", "__constant__ char own[1024];");
  module.entry.constant_bytes = 65'008;
  CHECK(module.compile().constant_excess == 1'024 + 65'008 - 65'536);

  module = with_body("");
  module.job.options = {"--no-such-flag"};
  CHECK_CONTAINS(module.compile().log, "--no-such-flag");
}

NVRTC_TEST("fast math, fusing and the user's flags reach the compiler") {
  Module module = with_body("out[i] = out[0] * out[1] + out[2]; out[9] = sqrtf(out[3]);");
  module.arch = "sm_80";
  std::string ptx = module.build().assembly;
  CHECK_CONTAINS(ptx, "fma.rn.f32");
  CHECK_CONTAINS(ptx, "sqrt.rn.f32");
  module.job = {.source = {}, .headers = {}, .symbol = {}, .options = {"-lineinfo"}, .fast_math = true, .fma = false};
  ptx = module.build().assembly;
  CHECK_LACKS(ptx, "fma.");
  CHECK_CONTAINS(ptx, "sqrt.approx");
  CHECK_CONTAINS(ptx, ".loc");
}

NVRTC_TEST("only variables that the kernel may write count as writable globals") {
  const auto writes = [](std::string_view body, std::string_view before = "") {
    Module module = with_body(body, before);
    module.arch = "sm_80";
    module.job.options = {"-lineinfo"};
    return module.build().image->has_writable_globals;
  };
  CHECK(writes("kiln::atomic_add(count, 1);", "__device__ int count;"));
  CHECK(writes("static float last[4] = {1, 2, 3, 4}; out[i] = last[i]; last[i + 1] = 0;"));
  CHECK(writes("set(cells + i);", "__device__ int cells[9]; __noinline__ void set(int* p) { *p = 1; }"));
  CHECK(writes("*where = 1;", "__device__ int cell; __device__ int* where = &cell;"));
  CHECK(!writes("for (int n = 0; n < out[0]; ++n) out[i] += table[n];", "__device__ float table[] = {1, 5, 9};"));
  CHECK(!writes(R"(out[i] = table[i] + own[i] + __kiln_mirror::folded[i] + "text"[i] + sin(double(out[1]));
                   kiln::check(i > 0, "positive");)",
                R"(constexpr float table[] = {1, 5, 9}; __constant__ int own[4];
                   struct __kiln_mirror { static constexpr int folded[] = {2, 7, 1}; };)"));
}

NVRTC_TEST("the user's headers are compiled from memory, and the working directory is never read") {
  const TempDir dir;
  const auto header = dir.write("a \"b\"/math.h", "#pragma once\r\n#include_next <math.h>\r\nconstexpr int own = 3;");
  dir.write("a \"b\"/sub/c.h", "#include \"../math.h\"\nvoid broken() { nonsense(own); }\n");
  dir.write("a \"b\"/pasted.h", "#include <math.h>\n");
  source::HeaderSet headers({header.parent_path()}, std::vector<Define>{"WHICH=\"sub/c.h\""});
  Module module = with_body("", headers.resolve("#include <math.h>\n#include WHICH\n"));
  module.source.insert(0, "#define WHICH \"sub/c.h\"\n");
  module.job.headers = headers.files();
  const std::string log = headers.with_real_paths(module.compile().log);
  CHECK_CONTAINS(log, (header.parent_path() / "sub/c.h(2): error: identifier \"nonsense\"").string());
  CHECK_CONTAINS(log, "1 error detected");

  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(header.parent_path());
  module = with_body("out[i] = own;", "#include \"pasted.h\"");
  CHECK(module.compile().missing_header == "pasted.h");
  std::filesystem::current_path(before);
  REQUIRE(headers.add("pasted.h"));
  module.job.headers = headers.files();
  CHECK_CONTAINS(module.build().assembly, "1077936128");  // The bits of 3.0F.
}

NVRTC_TEST("threads compile at once") {
  std::vector<std::future<backend::CompileResult>> results;
  results.reserve(4);
  for (int n = 0; n < 4; ++n) {
    results.push_back(
        std::async(std::launch::async, [n] { return with_body(concat("*(int*)out = 4711", n, ';')).compile(); }));
  }
  int n = 0;
  for (auto& result : results) CHECK_CONTAINS(result.get().assembly, concat("4711", n++));
}

}  // namespace
}  // namespace kiln::test
