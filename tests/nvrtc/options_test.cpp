#include <algorithm>

#include "engine/backends/cuda/nvrtc_options.hpp"
#include "tests/nvrtc/module.hpp"

namespace kiln::test {
namespace {

using Strings = std::vector<std::string>;

[[nodiscard]] backend::CompileResult compile_with(Strings options, std::string arch = "sm_90") {
  Module module = with_body("out[i] = out[0] * out[1] + out[2];");
  module.arch = std::move(arch);
  module.job.options = std::move(options);
  return module.compile();
}

TEST_CASE("only the last of an option is kept, unless its values add up") {
  CHECK(cuda::without_repeats(Strings{"--fmad=false", "-w", "-fmad=true", "--disable-warnings"}) ==
        Strings{"-fmad=true", "--disable-warnings"});
  CHECK(cuda::without_repeats(Strings{"--maxrregcount", "32", "-G", "-maxrregcount=40"}) ==
        Strings{"-G", "-maxrregcount=40"});
  const Strings all{
      "--ptxas-options=-v", "-Xptxas", "-w", "-w", "--diag-suppress=1", "--diag-suppress", "2", "-U", "A", "-U", "B"};
  CHECK(cuda::without_repeats(all) == all);
}

NVRTC_TEST("options that kiln passes too are accepted, in either spelling") {
  const backend::CompileResult result = compile_with(
      {"--std=c++20", "-std=c++20", "-default-device", "-device-int128", "-arch=sm_80", "-lineinfo",
       "--generate-line-info", "-minimal", "-no-cache", "-Xptxas", "-v", "-ffp-contract=off", "-fmad=false"},
      "sm_80");
  CHECK(result.log == "");
  CHECK_CONTAINS(result.assembly, "mul.rn.f32");
}

NVRTC_TEST("another architecture is accepted if its code runs on the target") {
  CHECK_CONTAINS(compile_with({"-arch=sm_90a"}).assembly, ".target sm_90a");
  CHECK_CONTAINS(compile_with({"--gpu-architecture=sm_80"}, "sm_86").assembly, ".target sm_80");
  CHECK_CONTAINS(compile_with({"-arch=sm_80"}, "sm_149").assembly, ".target sm_80");
}

NVRTC_TEST("the PTX of a virtual architecture is assembled for the target") {
  for (const Strings& options : {Strings{"-arch=compute_75"}, Strings{"-arch", "compute_75", "-rdc=true"}}) {
    const backend::CompileResult result = compile_with(options);
    CHECK_CONTAINS(result.assembly, ".target sm_75");
    REQUIRE(result.image);
    CHECK(result.image->code.starts_with("\177ELF"));
  }
  CHECK(compile_with({"-arch=compute_90a"}).image);
}

NVRTC_TEST("an option that kiln can't honour is refused by name, in one line") {
  for (const Strings& option : std::vector<Strings>{{"--std=c++17"},
                                                    {"-std=c++03"},
                                                    {"-arch=sm_80"},
                                                    {"-arch", "sm_100"},
                                                    {"--gpu-architecture=compute_100"},
                                                    {"--optix-ir"},
                                                    {"--fdevice-syntax-only"},
                                                    {"-Xptxas", "-c"},
                                                    {"--ptxas-options=-O2,-arch=sm_80"},
                                                    {"-default-device=false"},
                                                    {"-U__CUDACC_RTC__"}}) {
    const backend::CompileResult result = compile_with(option);
    CHECK(!result.image);
    CHECK_CONTAINS(result.log, concat("the option \"", join(option, " "), "\" can't be used"));
    CHECK(std::ranges::count(result.log, '\n') == 1);
  }
  CHECK(compile_with({"-rdc=false", "-UOTHER", "-Xptxas=-O2"}).image);
}

NVRTC_TEST("a kernel that isn't optimised leaves later kernels as they were") {
  const Module plain = with_body("out[i] = out[i + 1] / 2;");
  const std::string before = plain.build().assembly;
  Module for_debugger = plain;
  for_debugger.job.options = {"-G"};
  CHECK(for_debugger.build().assembly != before);
  CHECK(plain.build().assembly == before);
}

NVRTC_TEST("an option that NVRTC refuses is named as it was written") {
  for (const char* option : {"--ftz=2", "-Xptxas=--nonsense", "-Xptxas=-O=nine", "--std=c++2z"}) {
    CHECK_CONTAINS(compile_with({option}).log, concat("refuses one of these options: \"", option, '"'));
  }
}

}  // namespace
}  // namespace kiln::test
