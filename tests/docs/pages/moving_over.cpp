#include "tests/docs/manual.hpp"

TEST_CASE("moving-over.md: from Kokkos") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const int n = 5;
    const auto heat = device.upload(std::vector<double>{0, 4, 8, 0, 0});
#include "moving_over.from_kokkos.inc"
    CHECK(next.download() == std::vector<double>{0, 4, 5, 2, 0});
    CHECK(total == 11);
  });
}

TEST_CASE("moving-over.md: from Jitify") {
  kiln::test::on_each_device([](const kiln::Engine& engine, const kiln::Device& device) {
    const std::string source =
#include "moving_over.power.text"
        ;
    const int n = 300;
    const int blocks = 2;
    const int order = 3;
    const auto buffer = device.upload(std::vector<float>(n, 2));
    float* const values = buffer.data();
    void* const cuda_stream = device.stream().native();
#include "moving_over.from_jitify.inc"
    CHECK(buffer.download() == std::vector<float>(n, 8));

#include "moving_over.folded.inc"
    CHECK(buffer.download() == std::vector<float>(n, 512));
  });
}
