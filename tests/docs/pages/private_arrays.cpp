#include "tests/docs/manual.hpp"

TEST_CASE("private-arrays.md: the three kinds") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const std::size_t n = 2;
    const std::size_t depth = 5;
    const auto kept = device.zeros<float>(2 * n);
#include "private_arrays.three_kinds.inc"
    CHECK(kept.download() == std::vector<float>{1, 2, 1, 2});
  });
}
