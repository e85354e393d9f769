#include "app_kernels.hpp"
#include "tests/docs/manual.hpp"

TEST_CASE("embedding.md: kernels inside the program") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
#include "embedding.embedded.inc"
    const auto values = device.zeros<int>(2);
    step(stream, kiln::range(2), values);
    CHECK(values.download() == std::vector<int>{7, 7});
  });
}
