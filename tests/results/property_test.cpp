#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/results/random_closure.hpp"
#include "tests/results/rig.hpp"

namespace property {
namespace {

using kiln::test::RandomClosure;

/// Set KILN_TEST_SEEDS for a longer run.
[[nodiscard]] std::uint64_t seed_count() {
  const char* count = std::getenv("KILN_TEST_SEEDS");
  return count != nullptr ? std::stoull(count) : 16;
}

[[nodiscard]] bool reads_back(const kiln::Kernel& kernel, const kiln::Device& device, RandomClosure::Sample sample) {
  const auto out = device.zeros<std::uint64_t>(sample.expected.size() + 1);
  kernel(device.stream(), kiln::range(1), sample.closure, out);
  sample.expected.insert(sample.expected.begin(), sample.expected.size());
  return out.download() == sample.expected;
}

void check_seed(const kiln::Device& device, std::uint64_t seed) {
  constexpr std::array<std::size_t, 4> param_limits{0, 256, 1024, 4096};
  const std::size_t param_limit = param_limits[seed % param_limits.size()];
  const kiln::Engine engine({.param_limit = param_limit, .disk_cache = false});
  const RandomClosure type(seed);
  const kiln::Kernel kernel = engine.kernel(type.source(), "read_back");

  for (std::uint64_t round = 0; round < 5; ++round) CHECK(reads_back(kernel, device, type.sample(0, round)));
  CHECK(engine.stats().compiles == 1);
  CHECK(reads_back(kernel, device, type.sample(1, 0)));
  CHECK(reads_back(kernel, device, type.sample(0, 1)));

  if (seed % 3 == 0 && kiln::test::has_nvrtc()) {
    const kiln::Plan plan =
        kernel.plan("sm_90", kiln::range(1), type.sample(0, 0).closure, kiln::Buffer<std::uint64_t>());
    CHECK(plan.param_bytes <= (param_limit == 0 ? 32'764 : param_limit));
  }
}

}  // namespace

TEST_CASE("a kernel reads back every leaf of a random closure, as its values and its shape change") {
  on_each_rig([](Rig& rig) {
    for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
      CAPTURE(seed);
      CHECK_NOTHROW(check_seed(rig.device, seed));
    }
  });
}

}  // namespace property
