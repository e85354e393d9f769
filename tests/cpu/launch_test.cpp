#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "engine/support/process/toolchain_call.hpp"
#include "tests/cpu/harness.hpp"

namespace kiln::test {
namespace {

constexpr const char* count_visits = "void kernel(long i, long* a, void*, long) { a[i] += 1; }";

[[nodiscard]] bool all_are(const std::vector<long>& values, long wanted) {
  return std::ranges::all_of(values, [&](long value) { return value == wanted; });
}

[[nodiscard]] bool has_two_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1;
}

[[nodiscard]] bool holds_in_child(const std::predicate auto& condition) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    ::_exit(condition() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

KERNEL_TEST("a range of any shape and offset visits each position once") {
  const Program program({R"(
    void kernel(long i, long j, long k, long l, long* a, const long* b, long) {
      a[(i - b[0]) + b[4] * ((j - b[1]) + b[5] * ((k - b[2]) + b[6] * (l - b[3])))] += 1;
    })",
                         4});
  constexpr index top = std::numeric_limits<index>::max();
  for (const Range& shape : {range(1, 1, 1, 1), range(1, 5'003, 1, 1), range(100'003, 1, 1, 1), range(1, 1, 1, 77),
                             range(Interval{-7, 12}, Interval{5, 8}, Interval{-1'000, -990}, 13), range(1'000, 3, 1, 1),
                             range(Interval{top - 70, top}, 2, Interval{top - 3, top}, Interval{-top, 2 - top})}) {
    const std::array bounds{shape.begin(0),  shape.begin(1),  shape.begin(2), shape.begin(3),
                            shape.extent(0), shape.extent(1), shape.extent(2)};
    std::vector<long> visits(static_cast<std::size_t>(shape.size()));
    for (int repeat = 0; repeat < 3; ++repeat) program(shape, visits.data(), bounds.data());
    CHECK(all_are(visits, 3));
  }
}

KERNEL_TEST("a launch has more iterations than fit in 32 bits") {
  std::vector<long> visits(std::size_t{1} << 16U);
  const Program program({"void kernel(long i, long j, long* a, void*, long n) { if (j == n) a[i] += 1; }", 2});
  program(range(visits.size(), visits.size() + 1), visits.data(), nullptr, std::ssize(visits));
  CHECK(all_are(visits, 1));
}

KERNEL_TEST("a grid's threads know their place at any depth of calls") {
  const Program program({R"(
    __noinline__ unsigned block() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
    __noinline__ unsigned first_of_block() { return block() * blockDim.x * blockDim.y * blockDim.z; }
    __global__ void __launch_bounds__(128) kernel(long* __restrict__ a, void*, long) {
      a[first_of_block() + threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)] += gridDim.z;
    })",
                         0});
  const Range shape = grid({7, 3, 2}, {5, 4, 3});
  std::vector<long> visits(static_cast<std::size_t>(shape.size()));
  program(shape, visits.data());
  CHECK(all_are(visits, 2));
}

KERNEL_TEST("a vectorised kernel keeps each iteration's local array its own") {
  const Program program({R"(
    void kernel(long i, long* a, const long* b, long) {
      long table[8];
      for (int k = 0; k < 8; ++k) table[k] = b[i] * 10 + k;
      a[i] = table[b[i] % 8];
    })"});
  std::vector<long> in(1'000);
  std::iota(in.begin(), in.end(), 0);
  std::vector<long> out(in.size());
  std::vector<long> wanted = in;
  for (long& value : wanted) value = value * 10 + value % 8;
  program(range(in.size()), out.data(), in.data());
  CHECK(out == wanted);
}

KERNEL_TEST("one buffer may be passed twice to a vectorised kernel") {
  const Program program({"void kernel(long i, long* a, long* b, long) { a[i] = 1; b[i] += 2; a[i] *= 5; }",
                         1,
                         {"-Rpass=loop-vectorize"}});
  CHECK_CONTAINS(program.compiled.log, "vectorized loop");
  std::vector<long> a(1'000);
  std::vector<long> b(1'000);
  program(range(a.size()), a.data(), b.data());
  CHECK((all_are(a, 5) && all_are(b, 2)));
  program(range(a.size()), a.data(), a.data());
  CHECK(all_are(a, 15));
}

KERNEL_TEST("a short range of heavy iterations runs on several threads") {
  if (!has_two_cores()) {
    MESSAGE("skipped: one core");
    return;
  }
  // With n set, each iteration waits up to 10 s for the other to arrive.
  const Program program({R"(
    extern "C" int usleep(unsigned);
    void kernel(long i, long* a, void*, long n) {
      kiln::atomic_add(a, 1);
      for (int tries = 0; tries < 10'000 && kiln::atomic_add(a, 0) < n; ++tries) usleep(1'000);
      kiln::check(kiln::atomic_add(a, 0) >= n, "alone");
      if (n > 0) usleep(1'000);
    })"});
  for (int repeat = 0; repeat < 2; ++repeat) {
    long arrived = 0;
    program(range(2), &arrived, nullptr, 2);
    CHECK_NOTHROW(program.queue->synchronize());
  }
}

KERNEL_TEST("a failed check ends only its own iteration, and is thrown once") {
  const Program program({R"(
    __noinline__ void require_odd(long i) { kiln::check(i % 2 == 1, "i is odd"); }
    void kernel(long i, long j, long* a, void*, long) {
      a[i + 10 * j] += 1;
      require_odd(i);
      kiln::check(j != 7, "i is odd");
      a[i + 10 * j] += 1;
    })",
                         2});
  std::vector<long> visits(1'000);
  std::vector<long> wanted(visits.size());
  for (std::size_t n = 0; n < wanted.size(); ++n) wanted[n] = n % 2 == 1 && n / 10 != 7 ? 2 : 1;
  program(range(10, 100), visits.data());
  CHECK(visits == wanted);
  CHECK_NOTHROW(program.device->new_queue()->synchronize());
  CHECK(error_of([&] { program.queue->synchronize(); }) == "kernel \"test\": a check failed: i is odd");
  CHECK_NOTHROW(program.device->synchronize());

  program(range(1, 1), visits.data());
  CHECK_CONTAINS(error_of([&] { program.device->synchronize(); }), "i is odd");
  CHECK_NOTHROW(program.queue->synchronize());
}

KERNEL_TEST("fast maths repeats bit for bit however the launch is spread over threads") {
  TestKernel kernel{"void kernel(long i, double* a, void*, long) { a[i] = sin(0.37 * i) * exp(1e-3 * i); }"};
  kernel.fast_math = true;
  const Program program(kernel);
  std::vector<double> first(301);
  program(range(first.size()), first.data());
  for (int repeat = 0; repeat < 20; ++repeat) {
    std::vector<double> again(first.size());
    program(range(again.size()), again.data());
    CHECK(again == first);
  }
}

KERNEL_TEST("each module has a constant bank of its own") {
  TestKernel kernel{"void kernel(long, long* a, const long* constants, long) { *a = *constants; }"};
  kernel.constant_bytes = sizeof(long);
  Program program(kernel);
  const std::array modules{program.module, program.load()};
  const std::array values{11L, 22L};
  for (std::size_t m = 0; m < 2; ++m) program.queue->copy(modules[m]->constant_bank(), &values[m], sizeof(long));
  for (std::size_t m = 0; m < 2; ++m) {
    long seen = 0;
    program.module = modules[m];
    program(range(1), &seen);
    CHECK(seen == values[m]);
  }
}

KERNEL_TEST("a dropped module gives its code memory back") {
  Program program({"void kernel(long, long* a, void*, long) { *a = (long)&kernel; }"});
  long address = 0;
  program(range(1), &address);
  void* const page = reinterpret_cast<void*>(address - address % ::sysconf(_SC_PAGESIZE));
  CHECK(::msync(page, 1, MS_ASYNC) == 0);
  program.module.reset();
  CHECK(::msync(page, 1, MS_ASYNC) == -1);
}

KERNEL_TEST("a forked child launches and compiles") {
  const Program before({count_visits});
  std::vector<long> visits(100'000);
  before(range(visits.size()), visits.data());
  CHECK(holds_in_child([&] {
    before(range(visits.size()), visits.data());
    Program{{count_visits}}(range(visits.size()), visits.data());
    return all_are(visits, 3);
  }));
}

KERNEL_TEST("a child forked during a compile launches, and is told that it can't compile") {
  const Program before({count_visits});
  const ToolchainCall as_if_compiling;
  CHECK(holds_in_child([&] {
    long visits = 0;
    before(range(1), &visits);
    return visits == 1 && error_of([] { return compile({count_visits}); }).find("forked") != std::string::npos;
  }));
}

}  // namespace kiln::test
