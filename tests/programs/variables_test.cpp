// Each variable exists once, whatever the variant or the stream.

#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

/// Launches three variants of a kernel whose body may read `table`, and returns what each put in `out[0]`.
[[nodiscard]] Ints three_variants(const Engine& engine, const Device& device, const std::string& before,
                                  const std::string& body, const KernelOptions& options = {}) {
  const Kernel kernel = engine.kernel(before + "\nvoid f(int* out, const auto& table) { " + body + " }", "f", options);
  return {result_of(kernel, device, Ints{1}), result_of(kernel, device, Ints{1, 2}),
          result_of(kernel, device, fold(Ints{1, 2, 3}))};
}

TEST_CASE("every kind of variable survives a change of variant") {
  on_each_device([](const Engine& engine, const Device& device) {
    for (const auto& [before, counter] : std::vector<std::pair<std::string, std::string>>{
             {"__device__ int n = 4;", "n"},
             {"static __device__ int n[3] = {0, 0, 4};", "n[2]"},
             {"template <class T> __device__ T n = 4;", "n<int>"},
             {"int& n() { static int value = 4; return value; }", "n()"},
             {"int& n(const auto&) { static int value = 4; return value; }", "n(table)"},
             {"", "[]() -> int& { static int value = 4; return value; }()"},
             {"struct { char a; double b; int c; } __device__ n{1, 2, 4};", "n.c"},
             {"__device__ int cells[] = {0, 4}; __device__ int* n = cells + 1;", "*n"}}) {
      CAPTURE(before);
      CHECK(three_variants(engine, device, before, "*out = ++" + counter + ";") == Ints{5, 6, 7});
    }
  });
}

TEST_CASE("statics of one name, and instances of one template, are different variables") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(three_variants(engine, device, "template <class T> int& n() { static int value; return value; }",
                         R"({ static int a; *out = ++a; }
                            { static int a; *out += a += 10; }
                            *out += (n<int>() += 100) + (n<float>() += 1000);)") == Ints{1111, 2222, 3333});
  });
}

TEST_CASE("a template's static is one variable for each of the host's types") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(
        "void f(int* out, const auto& values) { static decltype(+values[0]) sum; *out = sum += values[0]; }", "f");
    CHECK(result_of(kernel, device, std::vector{1.5F}) == 1);
    CHECK(result_of(kernel, device, Ints{2}) == 2);
    CHECK(result_of(kernel, device, std::vector{1.5F, 0.0F}) == 3);
    CHECK(result_of(kernel, device, fold(Ints{2, 0})) == 4);

    const Kernel count = engine.kernel("void f(int* out, const auto&) { static int n; *out = ++n; }", "f");
    CHECK(result_of(count, device, std::pair(1, std::optional<int>())) == 1);
    CHECK(result_of(count, device, std::pair(1, std::optional<int>(2))) == 2);
  });
}

TEST_CASE("a table that fills constant memory can be set, beside another variable") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Program program = engine.program(
        "__constant__ int table[16384]; __device__ int n; void f(int* out, int i) { *out = table[i] + ++n; }");
    program.set(device.stream(), "table", Ints(16'384, 7));
    CHECK(result_of(program.kernel("f"), device, 16'383) == 8);
  });
}

TEST_CASE("a static keeps its value where one variant only writes it and another only reads it") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(R"(
      void f(int* out, bool write) { static int kept = 1; if (write) kept = 8; else *out = kept; })",
                                        "f");
    CHECK(result_of(kernel, device, fold(false)) == 1);
    CHECK(result_of(kernel, device, fold(true)) == 0);
    CHECK(result_of(kernel, device, fold(false)) == 8);
    CHECK(result_of(kernel, device, false) == 8);
  });
}

TEST_CASE("a static is one variable for all streams, also beside a large table") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<int>(1);
    const Kernel count =
        engine.kernel("void f(int* out, const auto& table) { static int n; *out = ++n + table.back(); }", "f");
    for (int call = 1; call <= 3; ++call) {
      count(device.new_stream(), one_thread, out, Ints(5000));
      CHECK(out.download()[0] == call);
    }
  });
}

TEST_CASE("a variable has one address, which is aligned as it asks") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Program program = engine.program(R"(
      alignas(1024) __device__ char wide[3];
      __constant__ int table[2] = {5, 6};
      __device__ const int* saved;
      void of_wide(unsigned long* out, int) { *out = (unsigned long)wide; }
      void of_table(unsigned long* out, int) { saved = table; *out = (unsigned long)table; }
      void read(int* out) { *out = saved[1]; })");
    for (const char* entry : {"of_wide", "of_table"}) {
      const Kernel kernel = program.kernel(entry);
      CHECK(result_of<unsigned long>(kernel, device, fold(1)) == result_of<unsigned long>(kernel, device, fold(2)));
    }
    CHECK(result_of<unsigned long>(program.kernel("of_wide"), device, 0) % 1024 == 0);
    program.set(device.stream(), "table", Ints{7, 8});
    CHECK(result_of(program.kernel("read"), device) == 8);
  });
}

TEST_CASE("an initial value may point to text, to a constant and to another variable") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(three_variants(engine, device, R"(
      __constant__ int step = 100;
      struct Node { Node* next; const char* text; const int* step; int sum; };
      __device__ Node last{};
      __device__ Node node{&last, "123", &step, 0};)",
                         "*out = node.next->sum += *node.step + *node.text++ - '0';") == Ints{101, 203, 306});
  });
}

// NVRTC refuses such a cycle.
TEST_CASE("on the CPU, an initial value may point to its own variable") {
  if (!has_cpu()) return;
  const Engine engine({.disk_cache = false});
  CHECK(three_variants(engine, engine.device("cpu"), "struct Node { Node* next; int n; } node{&node, 4};",
                       "++node.next->n; *out = node.n;") == Ints{5, 6, 7});
}

TEST_CASE("variables are shared in debug code too") {
  on_each_device({.debug = true}, [](const Engine& engine, const Device& device) {
    for (const KernelOptions& options : {KernelOptions{}, KernelOptions{.options = {"-G"}}}) {
      CHECK(three_variants(engine, device, "__device__ int n; __constant__ int step[] = {1, 2, 3};",
                           "*out = n += step[table.back() - 1];", options) == Ints{1, 3, 6});
    }
  });
}

TEST_CASE("a table of function pointers works in every variant") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(three_variants(engine, device, R"(
      int twice(int x) { return 2 * x; }
      int negate(int x) { return -x; }
      __device__ int (*functions[])(int) = {twice, negate};
      __device__ int n;)",
                         "*out = functions[table.back() % 2](++n);") == Ints{-1, 4, -3});
  });
}

TEST_CASE("on the CPU, a variable's constructor runs once") {
  if (!has_cpu()) return;
  const Engine engine({.disk_cache = false});
  CHECK(three_variants(engine, engine.device("cpu"), R"(
    int runs;
    struct Counter { int n; Counter() : n(10 * ++runs) {} };
    Counter global;)",
                       "static Counter local; *out = 100 * ++global.n + ++local.n;") == Ints{1121, 1222, 1323});
}

}  // namespace
}  // namespace kiln::test
