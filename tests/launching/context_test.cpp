#include <atomic>
#include <thread>

#include "tests/bench/bare/cuda.hpp"
#include "tests/launching/fixtures.hpp"

namespace kiln::test {
namespace {

[[nodiscard]] CUcontext current_context() {
  CUcontext context = nullptr;
  BARE_CUDA(cuCtxGetCurrent, &context);
  return context;
}

/// Makes it current, too. The entry point is named, since cuda.h's own choice changes between versions.
[[nodiscard]] CUcontext create_context() {
  CUcontext context = nullptr;
  bench::bare::check(
      bench::bare::driver().find<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2")(&context, 0, 0),
      "cuCtxCreate");
  return context;
}

[[nodiscard]] double total_on(const Engine& engine, const Device& device, double first) {
  const auto out = device.zeros<double>(1);
  total_kernel(engine)(device.stream(), range(1), out, ramp(1000, first), 1.0);
  return out.download()[0];
}

TEST_CASE("one kernel runs in two contexts, one of them destroyed and made again") {
  on_gpu([](const Engine& engine, const Device& primary) {
    CHECK(total_on(engine, primary, 0) == 499'500);
    for (const double first : {1.0, 2.0}) {
      CUcontext own = create_context();
      const Device device = engine.device("cuda");
      const auto orphan = device.zeros<double>(1);
      CHECK(total_on(engine, device, first) == 499'500 + 1000 * first);
      CHECK(total_on(engine, primary, -first) == 499'500 - 1000 * first);
      CHECK(current_context() == own);
      CHECK_CONTAINS(error_of([&] { return device.adopt(primary.stream().native()); }), "another CUDA context");
      BARE_CUDA(cuCtxDestroy, own);
      CHECK_CONTAINS(error_of([&] { return orphan.download(); }), "context has been destroyed");
    }
    CHECK(total_on(engine, primary, 0) == 499'500);
    CHECK(engine.stats().compiles == 1);
  });
}

/// Waits for about a fifth of a second, and then stores 7.
[[nodiscard]] Kernel slow_kernel(const Engine& engine) {
  return engine.kernel(R"(
    void slow(kiln::index i, const auto& out) {
      for (int n = 0; n < 200; ++n) __nanosleep(1000000);
      out[i] = 7;
    })",
                       "slow");
}

TEST_CASE("a dropped buffer stays until another context has finished with it") {
  on_gpu([](const Engine& engine, const Device& owner) {
    constexpr std::size_t count = std::size_t{1} << 22U;
    CUcontext own = create_context();
    {
      const Device user = engine.device("cuda");
      const auto result = user.zeros<int>(count);
      slow_kernel(engine)(user.stream(), range(1), result);
      user.stream().copy(result, owner.upload(std::vector<int>(count, 3)));
      owner.synchronize();
      const auto reused = owner.upload(std::vector<int>(count, 9));
      CHECK(result.download().back() == 3);

      slow_kernel(engine)(user.stream(), range(1), owner.pinned<int>(count));
      owner.synchronize();
      const auto also_reused = owner.pinned<int>(count);
      CHECK_NOTHROW(user.synchronize());
      CHECK(also_reused.data()[0] == 0);
    }
    BARE_CUDA(cuCtxDestroy, own);
    {
      const auto dropped = owner.zeros<int>(1);
    }
    CHECK_NOTHROW(owner.synchronize());
  });
}

TEST_CASE("a span may cover adjacent mappings of virtual memory, but no gap") {
  on_gpu([](const Engine& engine, const Device& device) {
    bench::bare::enter_primary_context();
    constexpr std::size_t part = std::size_t{32} << 20U;
    CUmemAllocationProp kind{};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base = 0;
    BARE_CUDA(cuMemAddressReserve, &base, 3 * part, 0, 0, 0);
    for (const CUdeviceptr address : {base, base + part}) {
      CUmemGenericAllocationHandle memory = 0;
      BARE_CUDA(cuMemCreate, &memory, part, &kind, 0);
      BARE_CUDA(cuMemMap, address, part, 0, memory, 0);
      BARE_CUDA(cuMemRelease, memory);
      BARE_CUDA(cuMemSetAccess, address, part, &access, 1);
    }
    const auto first = [&](std::size_t bytes) {
      return device_span(reinterpret_cast<int*>(base), bytes / sizeof(int));
    };
    const Kernel ends =
        engine.kernel("int ends(kiln::index, const auto& a) { return a[0] + a[a.size() - 1]; }", "ends");
    device.stream().fill(first(2 * part), 4);
    CHECK(ends.reduce(device.stream(), range(1), sum<int>, first(2 * part)) == 8);
    CHECK_CONTAINS(error_of([&] { return ends.reduce(device.stream(), range(1), sum<int>, first(2 * part + 4)); }),
                   "its allocation ends after 67,108,864");
    BARE_CUDA(cuMemUnmap, base, 2 * part);
    BARE_CUDA(cuMemAddressFree, base, 3 * part);
  });
}

TEST_CASE("ordinary host memory is done with when a copy returns, also behind a slow kernel") {
  on_gpu([](const Engine& engine, const Device& device) {
    for (const std::size_t count : {16U, 100'000U, 5'000'000U}) {
      const auto there = device.zeros<int>(count);
      std::vector<int> here(count, 1);
      slow_kernel(engine)(device.stream(), range(1), there);
      device.stream().copy(there, here);
      std::ranges::fill(here, 2);
      device.stream().copy(here, there);
      CHECK(here == std::vector<int>(count, 1));
    }
  });
}

TEST_CASE("a thread with no context is left with none") {
  on_gpu([](const Engine& engine, const Device&) {
    std::jthread([&] {
      CHECK(total_on(engine, engine.device("cuda:0"), 0) == 499'500);
      CHECK(current_context() == nullptr);
    }).join();
    CHECK_CONTAINS(error_of([&] { return engine.device("cuda:99"); }), "there is no cuda:99");
  });
}

TEST_CASE("the host's own streams and memory work without copies") {
  on_gpu([](const Engine& engine, const Device& device) {
    bench::bare::enter_primary_context();
    CUdeviceptr memory = 0;
    BARE_CUDA(cuMemAlloc, &memory, 4096);
    auto* out = reinterpret_cast<double*>(memory);
    const Kernel total = total_kernel(engine);
    // A new stream may get the handle of the last one.
    for (const double scale : {1.0, 2.0, 3.0}) {
      CUstream stream = nullptr;
      BARE_CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
      const Stream outliving = device.adopt(stream);
      total(device.adopt(stream), range(1), device_span(out, 1), ramp(1000), scale);
      const auto uploaded = engine.stats().uploaded_bytes;
      total(device.adopt(stream), range(1), device_span(out + 1, 1), ramp(1000), -scale);
      CHECK(engine.stats().uploaded_bytes == uploaded);
      Doubles result(2);
      outliving.copy(result, device_span(out, 2));
      CHECK(result == Doubles{scale * 499'500, -scale * 499'500});
      BARE_CUDA(cuStreamDestroy, stream);
    }
    total(device.adopt(nullptr), range(1), out, ramp(3), 1.0);
    CHECK_CONTAINS(error_of([&] { total(device.stream(), range(1), device_span(out, 1U << 30U), ramp(3), 1.0); }),
                   "argument 1 points to memory");
    device.synchronize();
    BARE_CUDA(cuMemFree, memory);
  });
}

TEST_CASE("two streams with their own spills overlap, and the host waits for neither") {
  on_gpu([](const Engine& engine, const Device& device) {
    // Each kernel ends only after the host has seen both of them running. The bound turns a hang into a failure.
    const Kernel meet = engine.kernel(R"(
      void meet(kiln::index i, auto flags, auto out, const auto& table, bool wait) {
        volatile int* flag = flags.data();
        flag[i] = 1;
        for (int spin = 0; wait && flag[2] == 0 && spin < 3000; ++spin) __nanosleep(1000000);
        out[i] = flag[2] * table.back();
      })",
                                      "meet");
    const std::array streams{device.new_stream(), device.new_stream()};
    for (const std::size_t length : {1000U, 131'072U}) {
      const auto flags = device.pinned<int>(3);
      const auto out = device.zeros<double>(2);
      const auto launch_both = [&](double first, bool wait) {
        meet(streams[0], range(1), flags, out, ramp(length, first), wait);
        meet(streams[1], range(Interval{1, 2}), flags, out, ramp(length, -first), wait);
      };
      launch_both(1, false);
      device.synchronize();
      flags.data()[0] = flags.data()[1] = 0;

      launch_both(2, true);
      const auto flag = [&](int i) { return std::atomic_ref(flags.data()[i]); };
      for (int spin = 0; spin < 2000 && flag(0) + flag(1) != 2; ++spin)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      CHECK(flag(0) + flag(1) == 2);
      flag(2) = 1;
      const auto last = static_cast<double>(length - 1);
      CHECK(out.download() == Doubles{last + 2, last - 2});
    }
  });
}

}  // namespace
}  // namespace kiln::test
