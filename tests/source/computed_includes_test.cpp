// Each source asserts what the preprocessor would have found, so it compiles only if kiln finds the same.

#include "engine/source/computed_includes.hpp"
#include "engine/support/text.hpp"
#include "tests/support/devices.hpp"

namespace kiln::test::computed {
namespace {

constexpr std::string_view macros =
    "#define Q(...) #__VA_ARGS__\n#define S(...) Q(__VA_ARGS__)\n#define CAT(a, b) a##b\n"
    "#define PATH(n) <parts/p##n.h>\n#define OF(n) PATH(n)\n#define HAS(x) __has_include(x)\n";

/// Plans the source in a new engine, and returns how many compiles that took.
[[nodiscard]] auto compiles(const TempDir& tree, const TempDir& cache, const char* target, std::string_view source) {
  const Engine engine({.cache_dir = cache.path()});
  (void)engine.kernel(concat(macros, source, "\nvoid f(kiln::index) {}"), "f", {.include_dirs = {tree.path()}})
      .plan(target, range(1));
  return engine.stats().compiles;
}

void on_each_compiler(std::invocable<const char*> auto body) {
  if (has_cpu()) {
    SUBCASE("cpu") { body("cpu"); }
  }
  if (has_nvrtc()) {
    SUBCASE("nvrtc") { body("sm_90"); }
  }
}

TEST_CASE("computed includes find what the preprocessor does, also in a moved tree") {
  const auto fill = [](const TempDir& tree) {
    tree.write("x/main.h", "#include PART // a comment\n#include S(../x/../up.h)\n");
    tree.write("y/main.h", "#include \\\n PART\nstatic_assert(__LINE__ == 3);\n");
    tree.write("x/part.h", "constexpr int x = 1;\n");
    tree.write("y/part.h", "constexpr int y = 2;\n");
    tree.write("up.h", "constexpr int up = 3;\n");
    tree.write("parts/p202002L.h", "constexpr int standard = 4;\n");
    tree.write("parts/p1.h", "");
    tree.write("any.h", "#include ANY\n");
    tree.write("climits", "constexpr int own = 5;\n");
  };
  constexpr std::string_view source = R"(
    #define PART S(part.h)
    #include <x/main.h>
    #include <y/main.h>
    #include OF(__cplusplus)
    #define ANY <CAT(cli, mits)>
    #include <any.h>
    #undef ANY
    #define ANY S(CAT(cfl, oat))
    #include <any.h>
    #if 0
    #elif __has_include(PATH(1)) && !__has_include(PATH(2)) && HAS("x/part.h") && !HAS(<none.h>)
    constexpr int tested = 6;
    #endif
    static_assert(x + y + up + standard + own + tested == 21 && FLT_RADIX == 2);)";
  on_each_compiler([&](const char* target) {
    const TempDir cache;
    const TempDir here;
    const TempDir there;
    fill(here);
    fill(there);
    CHECK(compiles(here, cache, target, source) == 1);
    CHECK(compiles(there, cache, target, source) == 0);
  });
}

TEST_CASE("editing, adding or shadowing a header that a macro names is a miss") {
  on_each_compiler([](const char* target) {
    const TempDir cache;
    const TempDir tree;
    const auto plan = [&] {
      return compiles(tree, cache, target,
                      "#include PATH(1)\n#include S(CAT(cfl, oat))\n#if __has_include(PATH(2))\n#error added\n#endif");
    };
    tree.write("parts/p1.h", "");
    CHECK(plan() == 1);
    for (const char* name : {"parts/p2.h", "cfloat", "parts/p1.h"}) {
      CHECK(plan() == 0);
      const std::filesystem::path file = tree.write(name, "#error added\n");
      CHECK_CONTAINS(error_of(plan), "added");
      std::filesystem::remove(file);
    }
    CHECK_CONTAINS(error_of(plan), "parts/p1.h");
  });
}

TEST_CASE("a computed test sees the files beside its own, and shows them to no other") {
  const TempDir tree;
  tree.write("x/main.h", "#if !__has_include(NAME) || !__has_include(S(cfloat))\n#error x\n#endif\n");
  tree.write("y/main.h", "#if __has_include(NAME) || __has_include(\"part.h\")\n#error y\n#endif\n");
  tree.write("x/part.h", "");
  tree.write("x/cfloat", "#error not the standard one\n");
  on_each_compiler([&](const char* target) {
    CHECK(compiles(tree, TempDir(), target, R"(
      #define NAME S(part.h)
      #include <x/main.h>
      #include <y/main.h>
      #include <cfloat>
      #if !__has_include(S(cfloat))
      #error the toolchain's
      #endif)") == 1);
  });
}

TEST_CASE("neither pragmas nor errors of the probe's own hide a lookup") {
  const TempDir tree;
  tree.write("parts/p202002L.h", "");
  // A probe expands these conditions, which a compile never reaches.
  std::string source = "#if 1\n";
  for (int i = 0; i < 20; ++i) source += "#elif CAT(1)\n";
  source += R"(#endif
    #ifdef __clang__
    #pragma clang diagnostic ignored "-W#pragma-messages"
    #else
    #pragma nv_diag_suppress 20200
    #endif
    #if !__has_include(OF(__cplusplus))
    #error not found
    #endif)";
  on_each_compiler([&](const char* target) { CHECK(compiles(tree, TempDir(), target, source) == 1); });
}

TEST_CASE("a header that a macro names, and that is missing, is an error at its line") {
  const TempDir tree;
  tree.write("main.h", "\n\n#include PATH(7)\n");
  on_each_compiler([&](const char* target) {
    const std::string error = error_of([&] { return compiles(tree, TempDir(), target, "#include <main.h>"); });
    CHECK_CONTAINS(error, "parts/p7.h");
    CHECK_CONTAINS(error, std::string_view(target) == "cpu" ? "main.h:3" : "main.h(3)");
  });
}

TEST_CASE("a chain of headers that each name the next is found before the first probe") {
  const TempDir tree;
  for (int i = 0; i < 30; ++i)
    tree.write(concat("parts/p", i, ".h"), concat("#undef N\n#define N ", i + 1, "\n#include OF(N)\n"));
  source::HeaderSet headers({tree.path()}, {});
  (void)headers.resolve(concat(macros, "#include PATH(0)\n"));
  source::ComputedIncludes includes(headers);
  includes.guess();
  CHECK(includes.headers().headers().size() == 30);
}

}  // namespace
}  // namespace kiln::test::computed
