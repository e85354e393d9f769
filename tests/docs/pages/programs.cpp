#include "tests/docs/manual.hpp"
#include "tests/programs/fixtures.hpp"

TEST_CASE("programs.md: several kernels in one source") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const auto values = device.upload(std::vector<float>{1, 2, 3, 4});
#include "programs.weights.inc"
    CHECK(visits == std::vector{4});
    CHECK(values.download() == std::vector<float>{10, 40, 30, 80});
  });
}

TEST_CASE("programs.md: linking") {
  kiln::test::on_each_linker([](const kiln::Engine& engine, const kiln::Device& device) {
    const kiln::Stream stream = device.stream();
    const auto values = device.upload(std::vector<float>{2, 4, 6, 8});
#include "programs.linking.inc"
    CHECK(values.download() == std::vector<float>{1, 2, 3, 4});
  });
}
