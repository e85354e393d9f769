// Tests how debug code on the CPU reports bad pointers and hardware faults, and how it is named for profilers.

#include <sys/mman.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/diagnostics/fixtures.hpp"

namespace kiln::test {
namespace {

class CpuDebugging {
 public:
  CpuDebugging() = default;
  CpuDebugging(const CpuDebugging&) = delete;
  CpuDebugging& operator=(const CpuDebugging&) = delete;
  ~CpuDebugging() { remove_perf_map(); }

  const Engine engine{{.disk_cache = false, .debug = true}};
  const Device device = engine.device("cpu");
};

TEST_CASE_FIXTURE(CpuDebugging, "a pointer that passed once is checked again at every launch") {
  if (!has_cpu()) return;
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  // Only the middle page is unmapped, since nothing else is likely to be mapped into so small a hole.
  auto* const pages =
      static_cast<char*>(::mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(pages != MAP_FAILED);
  const Kernel step = engine.kernel("void step(kiln::index i, int, auto out) { out[i] += 1; }", "step");
  const auto span = device_span(pages, 2 * page);
  const auto launch = [&] { step(device.stream(), range(1), 0, span); };
  const Launch bound = step.bind(device.stream(), range(1), 0, span);
  launch();
  bound();
  ::munmap(pages + page, page);
  for (const std::string& error : {error_of(launch), error_of(bound)})
    CHECK_CONTAINS(error, "kernel \"step\": argument 2 points to memory that cpu can't reach: it isn't all mapped");
  CHECK(pages[0] == 2);
  ::munmap(pages, 3 * page);
}

TEST_CASE_FIXTURE(CpuDebugging, "a hardware fault on the CPU names its kernel, and the host keeps its handlers") {
  if (!has_cpu()) return;
  struct sigaction before{};
  ::sigaction(SIGSEGV, nullptr, &before);
  const auto out = device.zeros<long>(100'000);
  const Kernel wild = engine.kernel(
      "void wild(kiln::index i, long address) { *reinterpret_cast<volatile long*>(address) = i; }", "wild");
  for (const index count : {1, 100'000})
    CHECK_CONTAINS(error_of([&] { wild(device.stream(), range(count), 0x40L); }),
                   "kernel \"wild\": it met an illegal address, 0x40.");
  const Kernel trap =
      engine.kernel("void trap(kiln::index i, auto out) { if (i == 5) __builtin_trap(); out[i] = 7; }", "trap");
  CHECK_CONTAINS(error_of([&] { trap(device.stream(), range(6), out); }), "kernel \"trap\": it met a trap");

  trap(device.stream(), range(Interval{6, 100'000}), out);
  CHECK(out.download().back() == 7);
  struct sigaction after{};
  ::sigaction(SIGSEGV, nullptr, &after);
  CHECK((after.sa_handler == before.sa_handler));
}

TEST_CASE_FIXTURE(CpuDebugging, "a stack overflow names its kernel, and kiln leaves no signal stack behind") {
  if (!has_cpu()) return;
  stack_t before{};
  ::sigaltstack(nullptr, &before);
  const Kernel deep = engine.kernel(R"(
    __noinline__ long descend(long depth) {
      volatile long here = depth;
      return depth == 0 ? 0 : descend(depth - 1) + here;
    }
    void deep(kiln::index, long* out, long depth) { *out = descend(depth); })",
                                    "deep");
  const auto out = device.zeros<long>(1);
  // A thread of its own has a bounded stack, even under `ulimit -s unlimited`.
  std::string error;
  std::thread([&] { error = error_of([&] { deep(device.stream(), range(1), out, 1L << 40); }); }).join();
  CHECK_CONTAINS(error, "kernel \"deep\": it met an illegal address");

  deep(device.stream(), range(1), out, 100L);
  CHECK(out.download()[0] == 5050);
  stack_t after{};
  ::sigaltstack(nullptr, &after);
  CHECK(after.ss_flags == before.ss_flags);
  CHECK(after.ss_sp == before.ss_sp);
}

TEST_CASE("only code with line information is listed in perf's map") {
  if (!has_cpu()) return;
  remove_perf_map();
  for (const bool line_info : {false, true}) {
    const Engine engine({.disk_cache = false, .debug = false, .line_info = line_info});
    engine.kernel("namespace sea { void stir(kiln::index) {} }", "sea::stir")(engine.device("cpu").stream(), range(1));
    CHECK(std::filesystem::exists(perf_map()) == line_info);
  }
  std::ostringstream map;
  map << std::ifstream(perf_map()).rdbuf();
  CHECK_CONTAINS(map.str(), " __kiln_entry_sea__stir\n");
  remove_perf_map();
}

}  // namespace
}  // namespace kiln::test
