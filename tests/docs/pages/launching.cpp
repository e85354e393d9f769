#include "tests/docs/manual.hpp"

TEST_CASE("launching.md: frozen tables and bound launches") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const auto load_table = [] { return std::vector<double>{4, 5, 6}; };
    const kiln::Kernel lookup =
        engine.kernel("void lookup(kiln::index i, double* out, const auto& table) { out[i] = table[i]; }", "lookup");
    const kiln::Kernel advance =
        engine.kernel("void advance(kiln::index i, const auto& model, double dt) { model.x[i] += dt; }", "advance");
    const kiln::Range range = kiln::range(3);
    const auto out = device.zeros<double>(3);
    const auto model = kiln::Record().add("x", out);
    const double dt = 1;
#include "launching.repeated.inc"
    CHECK(out.download() == std::vector<double>{5.5, 6.5, 7.5});
  });
}

TEST_CASE("launching.md: as many blocks as run at once") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const kiln::Kernel relax = engine.kernel("__global__ void relax(int* field) { atomicAdd(field, 1); }", "relax");
    const auto field = device.zeros<int>(1);
#include "launching.concurrent.inc"
    CHECK(field.download().front() == static_cast<int>(blocks * 256));
  });
}
