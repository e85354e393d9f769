#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "tests/results/rig.hpp"

namespace launches {
namespace {

using kiln::Interval;

constexpr std::string_view counting_source = R"(
  void visit(kiln::index a, kiln::index b, kiln::index c, kiln::index d, const auto& box, const auto& visits) {
    const kiln::index at[] = {a, b, c, d};
    kiln::index cell = 0;
    for (int k = 3; k >= 0; --k) {
      kiln::check(at[k] >= box[k] && at[k] - box[k] < box[4 + k], "outside the range");
      cell = cell * box[4 + k] + (at[k] - box[k]);
    }
    visits[cell] += 1;
  }
  void visit(kiln::index a, kiln::index b, kiln::index c, const auto& x, const auto& v) { visit(a, b, c, 0L, x, v); }
  void visit(kiln::index a, kiln::index b, const auto& x, const auto& v) { visit(a, b, 0L, 0L, x, v); }
  void visit(kiln::index a, const auto& x, const auto& v) { visit(a, 0L, 0L, 0L, x, v); })";

[[nodiscard]] bool visits_each_once(const Rig& rig, const kiln::Range& range) {
  std::array<kiln::index, 8> box{};
  for (std::size_t k = 0; k < 4; ++k) {
    box[k] = range.begin(static_cast<int>(k));
    box[4 + k] = range.extent(static_cast<int>(k));
  }
  const auto visits = rig.device.zeros<std::uint8_t>(static_cast<std::size_t>(range.size()));
  rig.launch(rig.engine.kernel(counting_source, "visit"), range, box, visits);
  return visits.download() == std::vector<std::uint8_t>(visits.size(), 1);
}

/// This kernel is slow on any device, so that work which should wait for it, and doesn't, gets a wrong result.
constexpr std::string_view slow_source = R"(
  void slow(kiln::index, const auto& from, const auto& to) {
    for (volatile int spin = 0; spin < 500000;) spin = spin + 1;
    to[0] = from[0] + from[from.size() - 1];
  })";

}  // namespace

TEST_CASE("ranges of one to four dimensions visit each position once, at any offset") {
  on_each_rig([](Rig& rig) {
    constexpr kiln::index top = std::numeric_limits<kiln::index>::max();
    CHECK(visits_each_once(rig, kiln::range(1)));
    CHECK(visits_each_once(rig, kiln::range(Interval{-500, 100'003})));
    CHECK(visits_each_once(rig, kiln::range(Interval{top - 1000, top})));
    CHECK(visits_each_once(rig, kiln::range(Interval{-top - 1, -top + 999})));
    CHECK(visits_each_once(rig, kiln::range(Interval{2'147'483'000, 2'147'484'000}, 3)));
    CHECK(visits_each_once(rig, kiln::range(Interval{-1, 130}, Interval{5, 72})));
    CHECK(visits_each_once(rig, kiln::range(33, Interval{-9, -2}, Interval{top - 5, top})));
    CHECK(visits_each_once(rig, kiln::range(Interval{1, 6}, 7, Interval{-3, 8}, Interval{10, 23})));
    CHECK(visits_each_once(rig, kiln::range(37, 11).block({8, 4})));
  });
}

TEST_CASE("long thin ranges may exceed the limits of one GPU grid") {
  on_each_rig([](Rig& rig) {
    CHECK(visits_each_once(rig, kiln::range(1, 20'000'000)));
    CHECK(visits_each_once(rig, kiln::range(1, 1, 5'000'000)));
    CHECK(visits_each_once(rig, kiln::range(1, 1, 1, Interval{-7, 5'000'000})));
    CHECK(visits_each_once(rig, kiln::range(2, 1, 70'001, 33)));
  });
}

TEST_CASE("a range may exceed 2^31 and 2^32 iterations") {
  on_each_rig([](Rig& rig) {
    // The kernel counts a sample of positions. It includes the first and the last, and also the one past the last if
    // that wrongly runs.
    const kiln::Kernel sample = rig.engine.kernel(R"(
      void sample(kiln::index i, const auto& visits) {
        if ((i & 0xFFFFFE) == 0) visits[(i >> 24) * 2 + (i & 1)] += 1;
      })",
                                                  "sample");
    for (const unsigned power : {31U, 32U}) {
      std::vector<int> once((std::size_t{2} << (power - 24)) + 2, 1);
      once.back() = 0;
      const auto visits = rig.device.zeros<int>(once.size());
      sample(rig.device.stream(), kiln::range((std::uint64_t{1} << power) + 1), visits);
      CHECK(visits.download() == once);
    }
  });
}

TEST_CASE("an empty range launches and uploads nothing, and an impossible one is refused") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel("void f(auto&&...) { kiln::check(false, \"ran\"); }", "f");
    for (const kiln::Range& range :
         {kiln::range(0), kiln::range(1, 0), kiln::range(4, 0, 4), kiln::range(Interval{5, 5}), kiln::grid(0, 32)}) {
      kernel(rig.device.stream(), range, std::vector<double>(10'000));
    }
    rig.device.synchronize();
    CHECK(rig.engine.stats().launches == 0);
    CHECK(rig.engine.stats().uploaded_bytes == 0);
  });
  CHECK_CONTAINS(error_of([] { return kiln::range(3, Interval{5, 4}); }), "is reversed");
  CHECK_CONTAINS(error_of([] { return kiln::range(-1); }), "negative");
  CHECK_CONTAINS(error_of([] { return kiln::range(1L << 32, 1L << 31); }), "63 bits");
  CHECK_CONTAINS(error_of([] { return kiln::grid(1, 1025); }), "1 to 1024 threads");
}

TEST_CASE("a grid runs unmodified CUDA code") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel(R"(
      extern "C" __global__ void number(int* __restrict__ out, int offset) {
        const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
        const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
        const int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
        out[i] += i + offset;
      })",
                                                  "number");
    const kiln::Range grid = kiln::grid({3, 2, 4}, {5, 3, 2});
    std::vector<int> expected(static_cast<std::size_t>(grid.size()));
    std::iota(expected.begin(), expected.end(), 7);
    const auto out = rig.device.zeros<int>(expected.size());
    rig.launch(kernel, grid, out, 7);
    CHECK(out.download() == expected);
  });
}

TEST_CASE("atomics lose no update") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel(R"(
      void tally(kiln::index i, const auto& all) {
        kiln::for_each(all, [&](const auto& out) {
          kiln::atomic_add(out[0], 1);
          kiln::atomic_min(out[1], i + 3);
          kiln::atomic_max(&out[2], i);
          if (kiln::atomic_cas(out[3], 0, 9) == 0) kiln::atomic_add(out[4], 1);
        });
      })",
                                                  "tally");
    const auto start = [&]<class T>(T) { return rig.device.upload(std::vector<T>{0, 50, 0, 0, 0}); };
    const std::tuple all{start(0), start(0U), start(0L), start(0ULL), start(0.0F), start(0.0)};
    rig.launch(kernel, kiln::range(50'000), all);
    const auto check = []<class T>(const kiln::Buffer<T>& out) {
      CHECK(out.download() == std::vector<T>{50'000, 3, 49'999, 9, 1});
    };
    std::apply([&](const auto&... outs) { (check(outs), ...); }, all);
  });
}

TEST_CASE("a failed check surfaces once on the host, and the next launch works") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel(
        "void f(kiln::index i, const auto& out, int bad) { kiln::check(i != bad, \"100% negative depth\"); out[i] = "
        "bad; }",
        "f");
    const auto out = rig.device.zeros<int>(1000);
    const std::string error = error_of([&] {
      rig.launch(kernel, kiln::range(1000), out, 777);
      rig.device.stream().synchronize();
    });
    CHECK_CONTAINS(error, "100% negative depth");
    kernel(rig.device.stream(), kiln::range(1000), out, -1);
    CHECK(out.download() == std::vector<int>(1000, -1));
  });
}

TEST_CASE("copies go between buffers, pinned memory and the host in stream order") {
  on_each_rig([](Rig& rig) {
    const kiln::Stream stream = rig.device.new_stream();
    const auto first = rig.device.zeros<int>(4);
    const auto second = rig.device.zeros<int>(6);
    const auto pinned = rig.device.pinned<int>(6);
    stream.copy(first, std::vector{1, 2, 3, 4});
    stream.copy(second.subspan(1, 4), first);
    stream.copy(pinned, second);
    rig.engine.kernel("void f(kiln::index i, const auto& x) { x[i] *= 10; }", "f")(stream, kiln::range(6), pinned);
    stream.synchronize();
    CHECK(std::vector(pinned.data(), pinned.data() + 6) == std::vector{0, 10, 20, 30, 40, 0});
    std::vector<int> host(4);
    stream.copy(host, first);
    CHECK(host == std::vector{1, 2, 3, 4});
    CHECK_CONTAINS(error_of([&] { stream.copy(second, first); }), "lengths must be equal");
    CHECK_CONTAINS(error_of([&] { stream.copy(second.subspan(0, 3), second.subspan(2, 3)); }), "overlap");
  });
}

TEST_CASE("fill takes elements of any size, and stays inside its subspan") {
  on_each_rig([](Rig& rig) {
    const auto check = [&]<std::size_t Size>(std::array<std::uint8_t, Size> value) {
      std::iota(value.begin(), value.end(), std::uint8_t{1});
      std::vector expected(1003, value);
      expected.front() = expected.back() = {};
      const auto buffer = rig.device.zeros<decltype(value)>(expected.size());
      rig.device.stream().fill(buffer.subspan(1, 1001), value);
      CHECK(buffer.download() == expected);
    };
    check(std::array<std::uint8_t, 1>{});
    check(std::array<std::uint8_t, 3>{});
    check(std::array<std::uint8_t, 4>{});
    check(std::array<std::uint8_t, 8>{});
    check(std::array<std::uint8_t, 22>{});
  });
}

TEST_CASE("a stream waits for the work of another") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel slow = rig.engine.kernel(slow_source, "slow");
    const std::array streams{rig.device.new_stream(), rig.device.new_stream()};
    const auto value = rig.device.upload(std::vector{1});
    for (std::size_t step = 0; step < 10; ++step) {
      streams[step % 2].wait(streams[1 - step % 2]);
      slow(streams[step % 2], kiln::range(1), value, value);
    }
    CHECK(value.download()[0] == 1024);
  });
}

TEST_CASE("a temporary buffer lives until its kernel is done") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel slow = rig.engine.kernel(slow_source, "slow");
    const auto out = rig.device.zeros<int>(8);
    for (std::size_t i = 0; i < out.size(); ++i) {
      slow(rig.device.stream(), kiln::range(1), rig.device.upload(std::vector(100'000, static_cast<int>(i))),
           out.subspan(i));
      // If the temporary's memory had been freed, this buffer would reuse it.
      (void)rig.device.upload(std::vector(100'000, -1));
    }
    CHECK(out.download() == std::vector{0, 2, 4, 6, 8, 10, 12, 14});
  });
}

}  // namespace launches
