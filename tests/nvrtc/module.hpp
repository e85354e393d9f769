#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/backends/cuda/nvrtc_search.hpp"
#include "engine/support/text.hpp"
#include "tests/support/support.hpp"

namespace kiln::test {

inline constexpr std::string_view common_prelude =
#include "embedded/prelude.hpp.inc"
    ;

[[nodiscard]] inline bool has_nvrtc() { return cuda::make_compiler("sm_90")->identity().has_value(); }

/// Whether the toolkit has this header in cuda/std.
[[nodiscard]] inline bool has_cccl_header(std::string_view name) {
  return std::filesystem::exists(cuda::find_nvrtc()->headers.cccl / "cuda/std" / name);
}
/// Whether CCCL is that of CUDA 12.6 or later, which has all that the tests use, and a CUB that NVRTC can compile.
[[nodiscard]] inline bool has_recent_cccl() { return has_nvrtc() && has_cccl_header("variant"); }

/// A module put together as the runtime does it. Its entry `k` takes the indices, then a `float*`.
struct Module {
  std::string source;
  std::string arch = "sm_90";
  backend::EntrySpec entry{.symbol = "test_entry", .form = {.rank = 1}, .param_bytes = 8};
  std::string call = "k(__index..., *reinterpret_cast<float* const*>(__params))";
  backend::CompileJob job{};

  [[nodiscard]] backend::CompileResult compile() const {
    const auto compiler = cuda::make_compiler(arch);
    backend::CompileJob whole = job;
    whole.symbol = entry.symbol;
    whole.source = concat(compiler->prelude(), common_prelude, "#line 1 \"user.cu\"\n", source, R"(
      template <class... __Index>
      void __kiln_call(const unsigned char* __params, const unsigned char* __bank, const unsigned char* __spill,
                       __Index... __index) {)",
                          call, "; }\n", compiler->entry_point(entry));
    return compiler->compile(whole);
  }

  /// Compiles, and requires an image and no warning.
  [[nodiscard]] backend::CompileResult build() const {
    backend::CompileResult result = compile();
    CHECK(result.log == "");
    REQUIRE(result.image);
    return result;
  }
};

/// A module whose entry runs these statements, with `i` and `out`.
[[nodiscard]] inline Module with_body(std::string_view body, std::string_view before = "") {
  return {.source = concat(before, "\nvoid k(kiln::index i, float* out) {", body, "}\n")};
}

}  // namespace kiln::test

#define NVRTC_TEST(name) TEST_CASE((name) * doctest::skip(!::kiln::test::has_nvrtc()))
#define RECENT_CCCL_TEST(name) TEST_CASE((name) * doctest::skip(!::kiln::test::has_recent_cccl()))
