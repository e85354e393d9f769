// kiln::Program: its kernels, set and get.

#include <array>
#include <thread>

#include "tests/programs/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view counting_source = R"(
  __constant__ int steps[3] = {1, 2, 3};
  __device__ int total = 100;
  __global__ void advance(int which) { atomicAdd(&total, steps[which]); }
  __global__ void report(int* out) { *out = total; })";

TEST_CASE("all the entries of a program, and the host, see the same variables") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Stream& stream = device.stream();
    const Program program = engine.program(counting_source);
    program.kernel("advance")(stream, grid(2, 5), 2);
    CHECK(result_of(program.kernel("report"), device) == 130);
    CHECK(program.get<int>(stream, "total") == Ints{130});
    CHECK(program.get<int>(stream, "steps") == Ints{1, 2, 3});
    program.set(stream, "total", 7);
    CHECK(result_of(program.kernel("::report"), device) == 7);
  });
}

TEST_CASE("a constant is set in stream order, in modules that are loaded and in later ones") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Stream& first = device.stream();
    const Stream second = device.new_stream();
    const Program program = engine.program(counting_source);
    const Kernel advance = program.kernel("advance");
    for (int step = 1; step <= 100; ++step) {
      program.set(first, "steps", std::array{0, step, 0});
      advance(first, one_thread, 1);
    }
    second.wait(first);
    advance(second, one_thread, fold(1));
    program.set(second, "steps", device.upload(Ints{0, 1000, 0}));
    advance(second, one_thread, fold(1));
    advance(second, one_thread, 1);
    CHECK(program.get<int>(second, "total") == Ints{100 + 5050 + 100 + 2000});
  });
}

TEST_CASE("each program has variables of its own, which its kernels keep alive") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel changed = [&] {
      const Program program = engine.program(counting_source);
      program.set(device.stream(), "total", 1);
      return program.kernel("report");
    }();
    CHECK(result_of(engine.program(counting_source).kernel("report"), device) == 100);
    CHECK(result_of(engine.kernel(counting_source, "report"), device) == 100);
    CHECK(result_of(changed, device) == 1);
  });
}

TEST_CASE("each device has variables of its own") {
  if (!has_cpu() || !has_gpu()) return;
  const Engine engine({.disk_cache = false});
  const Program program = engine.program(counting_source);
  program.set(engine.device("cpu").stream(), "total", 1);
  CHECK(program.get<int>(engine.device("cuda").stream(), "total") == Ints{100});
}

TEST_CASE("a variable is named as the source would name it") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Program program = engine.program(R"(
      namespace a::b { __device__ int nested; }
      namespace { __constant__ int unnamed; }
      static __device__ int internal;
      inline __device__ volatile int inlined;
      extern "C" { __device__ int plain; }
      template <class T, int N> __device__ T templated[N];
      __global__ void add(int* out) {
        *out = a::b::nested + unnamed + internal + inlined + plain + templated<int, 1>[0] + templated<int, 2>[0];
      })");
    int value = 1;
    for (const char* name : {"a::b::nested", "unnamed", "::internal", "inlined", "plain", "templated<int, 1>"}) {
      program.set(device.stream(), name, value);
      value *= 10;
    }
    CHECK(result_of(program.kernel("add"), device) == 111'111);
  });
}

TEST_CASE("get reads a constant that no kernel uses, such as the virtual architecture that an option chose") {
  if (!has_gpu()) return;
  const Engine engine({.disk_cache = false});
  for (const char* linking : {"-rdc=false", "-dlto"}) {
    const Program program =
        engine.program("const int chosen = __CUDA_ARCH__;", {.options = {"-arch=compute_75", linking}});
    CHECK(program.get<int>(engine.device("cuda").stream(), "chosen") == Ints{750});
  }
}

TEST_CASE("set and get refuse a wrong name, a wrong size and a const variable") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Stream& stream = device.stream();
    const Program program = engine.program(std::string(counting_source) + "\n__constant__ const int fixed[] = {4, 5};");
    const auto set = [&](const char* name, const auto& value) {
      return error_of([&] { program.set(stream, name, value); });
    };
    CHECK(set("steps", Ints{1, 2}) == "can't set the variable \"steps\": it has 12 bytes, and the value has 8");
    CHECK_CONTAINS(set("total", 1.0), "it has 4 bytes, and the value has 8");
    CHECK_CONTAINS(set("totl", 1), "can't set the variable \"totl\": the program has no variable of that name");
    CHECK_CONTAINS(set("advance", 1), "the program has no variable of that name");
    CHECK_CONTAINS(set("total); (0", 1), "that is no name");
    CHECK_CONTAINS(set("fixed", Ints{1, 2}), "it is const");
    CHECK_CONTAINS(error_of([&] { return program.get<double>(stream, "steps"); }), "no whole number of elements of 8");
    CHECK(program.get<int>(stream, "fixed") == Ints{4, 5});
    CHECK(program.get<int>(stream, "steps") == Ints{1, 2, 3});
    CHECK_CONTAINS(error_of([&] { return program.kernel("no name"); }), "can't be an entry");
  });
}

TEST_CASE("a program's file and its headers are read once") {
  on_each_device([](const Engine& engine, const Device& device) {
    const TempDir dir;
    dir.write("start.h", "__device__ int start = 4;");
    const Program program = engine.program_file(
        dir.write("main.cu", "#include \"start.h\"\n__global__ void f(int* out) { *out = start; }"));
    dir.write("start.h", "nonsense");
    CHECK(result_of(program.kernel("f"), device) == 4);
  });
}

TEST_CASE("threads that load variants at once share one variable" * doctest::test_suite("threads")) {
  on_each_device([](const Engine& engine, const Device& device) {
    const Program program = engine.program(counting_source);
    {
      std::vector<std::jthread> threads;
      threads.reserve(3);
      for (int which = 0; which < 3; ++which) {
        threads.emplace_back([&, which] {
          const Stream stream = device.new_stream();
          program.kernel("advance")(stream, grid(10, 1), fold(which));
          stream.synchronize();
        });
      }
    }
    CHECK(program.get<int>(device.stream(), "total") == Ints{160});
  });
}

}  // namespace
}  // namespace kiln::test
