// Linking sources, which both back ends do.

#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view calling_source = "__device__ int g(int); __global__ void f(int* out) { *out = g(*out); }";

[[nodiscard]] KernelOptions linking(const std::vector<MemoryFile>& files) {
  KernelOptions options{.files = files};
  for (const MemoryFile& file : files) options.link.emplace_back(file.name);
  return options;
}

[[nodiscard]] std::string link_error(const Engine& engine, const std::string& target, const KernelOptions& options,
                                     std::string_view source = calling_source) {
  return error_of([&] { return engine.kernel(source, "f", options).plan(target, one_thread, Buffer<int>()); });
}

TEST_CASE("a linked source on disk has its own headers, the macros and the thread's position") {
  on_each_linker([](const Engine& engine, const Device& device) {
    const TempDir dir;
    dir.write("lib/own.h", "constexpr int own = 100;");
    const auto file =
        dir.write("lib/g.cu", "#include \"own.h\"\nint g(int) { return own + MORE + max(threadIdx.x, 0u); }");
    const auto out = device.zeros<int>(3);
    engine.kernel("int g(int); void f(int* out) { out[threadIdx.x] = g(0); }", "f",
                  {.defines = {"MORE=10"}, .link = {file}})(device.stream(), grid(1, 3), out);
    CHECK(out.download() == Ints{110, 111, 112});
  });
}

TEST_CASE("the variables of linked sources belong to the program") {
  on_each_linker([](const Engine& engine, const Device& device) {
    for (const char* option : {"-rdc=true", "-dlto"}) {
      CAPTURE(option);
      KernelOptions options = linking({{"a.cu", R"(static __device__ int own; __device__ int total = 5;
                                                   extern __constant__ int step;
                                                   int a() { total += step; return ++own; })"},
                                       {"b.cu", "static __device__ int own; int b() { return own += 10; }"}});
      options.options = {option};
      const Program program = engine.program(R"(
        extern __device__ int total;
        __constant__ int step;
        int a(), b();
        void both(int* out) { *out = a() + b(); }
        void only_b(int* out) { *out = b(); })",
                                             options);
      program.set(device.stream(), "step", 2);
      CHECK(result_of(program.kernel("both"), device) == 11);
      CHECK(result_of(program.kernel("only_b"), device) == 20);
      CHECK(result_of(program.kernel("both"), device) == 32);
      CHECK(program.get<int>(device.stream(), "total") == Ints{9});
    }
  });
}

TEST_CASE("what is defined nowhere, or twice, is an error with its name") {
  on_each_linking_target([](const Engine& engine, const std::string& target) {
    for (const KernelOptions& options : {KernelOptions{.options = {"-rdc=true"}}, KernelOptions{.options = {"-dc"}},
                                         KernelOptions{.options = {"-dlto"}}, linking({{"h.cu", "void h() {}"}})}) {
      const std::string error = link_error(engine, target, options);
      CHECK_CONTAINS(error, "g(int)");
      CHECK_CONTAINS(error, "defined nowhere");
      CHECK_CONTAINS(link_error(engine, target, options, "extern __device__ int lost; void f(int* p) { *p = lost; }"),
                     target == "cpu" ? "'lost' is used" : "lost is used");
    }
    const std::string defines = "int g(int) { return 1; }";
    CHECK_CONTAINS(link_error(engine, target, linking({{"a.cu", defines}, {"b.cu", defines}})), "g(int)");
    CHECK(link_error(engine, target, linking({{"a.cu", defines}})) == "(nothing was thrown)");
  });
}

TEST_CASE("an error in a linked source names its file and line") {
  on_each_linking_target([](const Engine& engine, const std::string& target) {
    const std::string error = link_error(engine, target, linking({{"lib/g.cu", "\nint g(int) { return nonsense; }"}}));
    CHECK_CONTAINS(error, target == "cpu" ? "g.cu:2" : "g.cu(2)");
    CHECK_CONTAINS(error, "nonsense");
  });
}

TEST_CASE("a file that can't be linked is refused by name") {
  const Engine engine({.disk_cache = false});
  CHECK_CONTAINS(link_error(engine, "cpu", {.link = {"/no/such.cu"}}), "can't link \"/no/such.cu\": No such file");
  CHECK_CONTAINS(link_error(engine, "cpu", {.files = {{"a.cu", ""}}, .link = {"b.cu"}}), "\"b.cu\" isn't among");
  CHECK_CONTAINS(link_error(engine, "cpu", linking({{"g.cubin", "text"}})), "\"g.cubin\": it is no cubin");
  if (!has_cpu()) return;
  CHECK_CONTAINS(link_error(engine, "cpu", linking({{"g.ptx", ".version 8.0"}})), "CPU back end can't link \"g.ptx\"");
}

TEST_CASE("an edit of a linked source or of its header compiles again, and a move doesn't") {
  on_each_linking_target([](const Engine& /*engine*/, const std::string& target) {
    const TempDir dir;
    const auto compiles = [&](const std::string& folder, const std::string& source, const std::string& header) {
      dir.write(folder + "/g.h", header);
      const Engine engine({.cache_dir = dir.path() / "cache"});
      const KernelOptions options{.link = {dir.write(folder + "/g.cu", "#include \"g.h\"\n" + source)}};
      (void)engine.kernel(calling_source, "f", options).plan(target, one_thread, Buffer<int>());
      return engine.stats().compiles;
    };
    CHECK(compiles("a", "int g(int) { return N; }", "#define N 1") == 1);
    CHECK(compiles("b", "int g(int) { return N; }", "#define N 1") == 0);
    CHECK(compiles("a", "int g(int) { return N; }", "#define N 2") == 1);
    CHECK(compiles("a", "int g(int) { return -N; }", "#define N 2") == 1);
  });
}

}  // namespace
}  // namespace kiln::test
