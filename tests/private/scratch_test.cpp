#include <complex>
#include <optional>

#include "tests/private/fixtures.hpp"

namespace {

struct Species {
  double weight = 0;
  kiln::Scratch<double> work;
  std::optional<kiln::Scratch<short>> tally;
  kiln::Slices<kiln::Buffer<int>> kept;
};
struct Chemistry {
  std::vector<Species> species;
  kiln::Scratch<int> small;
  std::vector<float> table;
};

}  // namespace

struct Parcel {
  float mass = 1;
  char kind = 1;
  int age = 1;
};
KILN_SHARED(Parcel, "parcel.hpp", mass, kind, age);
KILN_ADAPT(Species, weight, work, tally, kept);
template <>
struct kiln::adapt<Chemistry> {
  KILN_FIELDS(Chemistry, species, small, table);
  static constexpr std::string_view methods = "int& first() const { return small[0]; }";
};

namespace kiln::test {
namespace {

constexpr std::string_view intact_source = R"(
  int intact(kiln::index i, const auto&... arrays) {
    long seed = i;
    (mark(arrays, ++seed), ...);
    seed = i;
    return (marked(arrays, ++seed) && ...) &&
           ((reinterpret_cast<long>(&arrays[0]) % sizeof arrays[0] == 0) && ...);
  })";

TEST_CASE("scratch arrays of odd sizes are aligned, disjoint, and the same in a callee") {
  const auto arrays = [](const auto& use) {
    return use(scratch<char>(8190), scratch<char>(8190), scratch<double>(3), scratch<short>(fold(5)), scratch<int>(1));
  };
  with_kernel(
      intact_source, "intact",
      [&](const Kernel& intact) {
        return arrays([&](const auto&... all) { return intact.plan("sm_90", range(1), sum<int>, all...); });
      },
      [&](const Kernel& intact, const Device& device) {
        for (const Range& span : {range(1), range(45), range(700).block(48), range(5).private_budget(20'000),
                                  range(700).private_budget(1'200'000)}) {
          CHECK(arrays([&](const auto&... all) { return intact.reduce(device.stream(), span, sum<int>, all...); }) ==
                span.size());
        }
      });
}

TEST_CASE("a zeroed scratch array with several extents starts afresh in every iteration") {
  constexpr std::string_view source = R"(
    int tally(kiln::index i, kiln::index j, const auto& bins) {
      bins(i % 2, j % 3, 1) += 5;
      int total = 0;
      kiln::for_each(bins, [&](int bin) { total += bin; });
      return total == 5 && bins[i % 2 + 2 * (j % 3) + 6] == 5 && bins.extent(2) == 4 && bins.size() == 24;
    })";
  const auto in_memory = [] { return scratch<int>(2, fold(3), 4U).zeroed(); };
  with_kernel(
      source, "tally", [&](const Kernel& tally) { return tally.plan("sm_90", range(1, 1), in_memory()); },
      [&](const Kernel& tally, const Device& device) {
        CHECK(tally.reduce(device.stream(), range(1001, 600), sum<int>, in_memory()) == 600'600);
        CHECK(tally.reduce(device.stream(), range(1001, 600), sum<int>, fold(in_memory())) == 600'600);
      });
}

TEST_CASE("private arrays work anywhere in a closure, wherever it is placed") {
  constexpr std::string_view source = R"(
    int react(kiln::index i, const auto& c) {
      bool right = c.first() == 0;
      c.first() = 9;
      long seed = i;
      for (const auto& one : c.species) {
        mark(one.work, ++seed);
        one.kept[1] = i * one.weight;
        kiln::if_present(one.tally, [&](const auto& tally) { right &= tally[2]++ == 0; });
      }
      seed = i;
      for (const auto& one : c.species) right &= marked(one.work, ++seed);
      return right && c.small[0] == 9 && c.table[i % 3] == 2;
    })";
  const auto chemistry = [](const Buffer<int>& kept) {
    return Chemistry{{{1, scratch<double>(11), scratch<short>(fold(3)).zeroed(), slices(kept.subspan(0, 600), 2)},
                      {2, scratch<double>(40), std::nullopt, slices(kept.subspan(600), 3)}},
                     scratch<int>(fold(2)).zeroed(),
                     std::vector(3000, 2.0F)};
  };
  with_kernel(
      source, "react",
      [&](const Kernel& react) {
        return react.plan("sm_90", range(300), chemistry(Engine().device("cpu").zeros<int>(1500)));
      },
      [&](const Kernel& react, const Device& device) {
        const auto kept = device.zeros<int>(1500);
        const auto run = [&](const auto& closure) {
          return react.reduce(device.stream(), range(300), sum<int>, closure);
        };
        CHECK(run(chemistry(kept)) == 300);
        CHECK(run(by_ref(chemistry(kept))) == 300);
        CHECK(run(dynamic(chemistry(kept))) == 300);
        CHECK(run(Frozen(chemistry(kept))) == 300);
        CHECK(kept.download()[2 * 299 + 1] == 299);
        CHECK(kept.download()[600 + 3 * 299 + 1] == 598);
      });
}

TEST_CASE("scratch holds shared structs and complex numbers") {
  on_each_device([](const Engine& engine, const Device& device) {
    const TempDir headers;
    headers.write("parcel.hpp", "#pragma once\nstruct Parcel { float mass = 1; char kind = 1; int age = 1; };");
    const Kernel holds = engine.kernel(R"(
      int holds(kiln::index i, const auto& pooled, const auto& small, const auto& waves) {
        pooled[i % 5].age += i;
        small[1] = pooled[i % 5];
        waves[2] += {1, 2};
        return small[1].age == i && small[0].mass + pooled[4].kind == 0 && waves[2].imag() == 2;
      })",
                                       "holds", {.include_dirs = {headers.path()}});
    const auto launch = [&](const auto& run) {
      return run(scratch<Parcel>(5).zeroed(), scratch<Parcel>(fold(2)).zeroed(),
                 scratch<std::complex<double>>(3).zeroed());
    };
    CHECK(launch([&](const auto&... all) { return holds.reduce(device.stream(), range(999), sum<int>, all...); }) ==
          999);
    if (has_nvrtc())
      CHECK(launch([&](const auto&... all) { return holds.plan("sm_90", range(1), all...); }).scratch[0].bytes == 60);
  });
}

TEST_CASE("a thousand lengths of a scratch array compile once") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel intact = marking_kernel(engine, intact_source, "intact");
    int right = 0;
    for (int length = 1; length <= 1000; ++length)
      right += intact.reduce(device.stream(), range(3), min<int>, scratch<int>(length), scratch<int>(2));
    CHECK(right == 1000);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("a grid has scratch for each thread or for each block") {
  constexpr std::string_view source = R"(
    void blocks(const auto& out, const auto& own, const auto& common) {
      const long seed = blockIdx.x + 3 * blockIdx.y + threadIdx.x + 5 * threadIdx.y;
      mark(own, seed);
      const int arrived = kiln::atomic_add(common[common.size() - 1], 1);
      if (arrived + 1 == blockDim.x * blockDim.y) out[0] = 1;
      out[1] = marked(own, seed) && arrived < blockDim.x * blockDim.y;
    })";
  with_kernel(
      source, "blocks",
      [](const Kernel& blocks) {
        return blocks.plan("sm_90", grid(1, 1), slices(device_span<int>(nullptr, 2), 2), scratch<int>(9),
                           scratch<int>(9).per_block().zeroed());
      },
      [](const Kernel& blocks, const Device& device) {
        const auto check = [&](const Range& launch, int common) {
          const auto threads = static_cast<std::size_t>(launch.size());
          const auto out = device.zeros<int>(2 * threads);
          blocks(device.stream(), launch, slices(out, 2), scratch<int>(9), scratch<int>(common).per_block().zeroed());
          CHECK(count_of(out, 1) == threads + threads / 15);
        };
        check(grid(1, {5, 3}), 1);
        check(grid({3000, 3}, {5, 3}), 100);
        check(grid({100, 3}, {5, 3}), 20'000);
        check(grid({100, 3}, {5, 3}).private_budget(300'000), 20'000);
      });
}

TEST_CASE("a block with a failed check still frees its part of the workspace") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel fails = engine.kernel(R"(
      void fails(auto done, const auto& work) {
        work[0] = threadIdx.x;
        kiln::check(work[0] != 3, "thread three");
        kiln::atomic_add(done[0], 1);
      })",
                                       "fails");
    const auto done = device.zeros<int>(1);
    fails(device.stream(), grid(200, 64).private_budget(70'000), done, scratch<int>(100));
    CHECK_CONTAINS(error_of([&] { device.synchronize(); }), "thread three");
    CHECK(done.download()[0] == 200 * 63);
  });
}

TEST_CASE("a plan says where each scratch array is") {
  if (!has_nvrtc()) return;
  using enum Plan::Storage;
  const Kernel any = Engine({.disk_cache = false})
                         .kernel(R"(
    void any(auto out, const auto& small, const auto&...) {
      static_assert(kiln::type_of<decltype(small)>::size() == 16);
      small.fill(out[0]);
      for (const float value : small) out[1] *= value;
    })",
                                 "any");
  const auto plan = [&](int block_floats) {
    return any.plan("sm_90", grid(1, 32), DeviceSpan<float>(), scratch<float>(fold(16)), scratch<float>(16),
                    scratch<float>(fold(1000)), scratch<float>(block_floats).per_block());
  };
  std::vector<Plan::Storage> storages;
  for (const Plan::ScratchArray& array : plan(1000).scratch) storages.push_back(array.storage);
  CHECK(storages == std::vector{registers, global, global, shared});
  CHECK(plan(1000).local_bytes == 0);
  const Plan::ScratchArray large = plan(100'000).scratch.back();
  CHECK((large.path == "argument 5" && large.bytes == 400'000 && large.per_block && large.storage == global));
}

TEST_CASE("a kernel with scratch in global memory gives up registers for threads, unless it needs them") {
  if (!has_nvrtc()) return;
  const Kernel sweep = Engine({.disk_cache = false})
                           .kernel(R"(
    void sweep(kiln::index i, auto data, const auto& work, const auto& held) {
      for (int k = 0; k < held.size(); ++k) held[k] = data[k * data.size() + i];
      for (int k = 0; k < work.size(); ++k) work[k] = 1 / data[k * data.size() + i];
      for (int k = 0; k < work.size(); ++k) data[k * data.size() + i] = work[work.size() - 1 - k];
      for (int k = 0; k < held.size(); ++k) data[k * data.size() + i] *= held[k];
    })",
                                   "sweep");
  const auto registers = [&](const Range& over, int held) {
    return sweep.plan("sm_90", over, DeviceSpan<float>(), scratch<float>(fold(128)), scratch<float>(fold(held)))
        .registers;
  };
  CHECK(registers(range(1), 1) <= 32);
  CHECK(registers(range(1).launch_bounds(256, 1), 1) > 32);
  CHECK(registers(range(1), 64) > 64);
}

TEST_CASE("an impossible scratch array is refused with its sizes") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel intact = marking_kernel(engine, intact_source, "intact");
    const auto refusal = [&](const Range& span, const auto& array) {
      return error_of([&] { intact(device.stream(), span, array); });
    };
    CHECK_CONTAINS(refusal(range(1), scratch<int>(-3)), "argument 1 asks for -3 elements");
    CHECK_CONTAINS(refusal(range(1), scratch<int>(index{1} << 62U)), "4,611,686,018,427,387,904 elements of 4 bytes");
    CHECK_CONTAINS(refusal(range(1), scratch<int>(fold(index{1} << 40U), fold(index{1} << 40U))), "overflows");
    CHECK_CONTAINS(refusal(range(1), scratch<int>(index{1} << 46U)), "281,474,976,710,656 bytes of scratch");
    CHECK_CONTAINS(refusal(range(9).private_budget(100), scratch<int>(64)), "100 bytes is less than the 256");
    CHECK_CONTAINS(refusal(range(1), scratch<int>(4).per_block()), "takes a kiln::grid");
    CHECK(engine.stats().launches == 0);
    CHECK(intact.reduce(device.stream(), range(9), sum<int>, scratch<int>(64)) == 9);
  });
}

TEST_CASE("a second kernel can't take the same scratch array") {
  on_each_device([](const Engine& engine, const Device& device) {
    constexpr std::string_view source = "void one(kiln::index, const auto&) {} void two(kiln::index, const auto&) {}";
    const Kernel one = engine.kernel(source, "one");
    const Kernel two = engine.kernel(source, "two");
    const auto work = scratch<float>(8);
    one(device.stream(), range(1), work);
    one(device.new_stream(), range(2), work);
    CHECK_CONTAINS(error_of([&] { two(device.stream(), range(1), work); }), "use kiln::slices");
    CHECK_CONTAINS(error_of([&] { return two.bind(device.stream(), range(1), Record().add("work", work)); }),
                   "argument 1 .work is a scratch array that another kernel has taken");
    CHECK_NOTHROW(two(device.stream(), range(1), work.for_any_kernel()));
  });
}

}  // namespace
}  // namespace kiln::test
