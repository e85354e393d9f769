#include <memory>
#include <optional>

#include "tests/docs/manual.hpp"

#include "adapting.model.inc"

struct Field {
  kiln::Buffer<float> data;
  std::shared_ptr<const Grid> grid;
};

#include "adapting.rule.inc"

TEST_CASE("adapting.md: a model") {
  kiln::test::on_each_device([](const kiln::Engine& engine, const kiln::Device& device) {
    const std::vector<float> eights(6, 8);
    const Model model{"title", {3, 2}, {device.upload(eights), device.upload(eights)}};
#include "adapting.decay.inc"
    for (const auto& tracer : model.tracers) CHECK(tracer.download() == std::vector<float>(6, 4));
  });
}

TEST_CASE("adapting.md: a rule") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const Field field{device.zeros<float>(4), std::make_shared<Grid>(2, 2)};
    engine.kernel("void mark(kiln::index, const auto& field) { field(0, 1) = 5; }", "mark")(stream, kiln::range(1),
                                                                                            field);
    CHECK(field.data.download() == std::vector<float>{0, 0, 5, 0});
  });
}

TEST_CASE("adapting.md: constant expressions") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const std::string lines =
#include "adapting.constants.text"
        ;
    const kiln::Kernel read =
        engine.kernel("void read(kiln::index, const auto& model, double* out) { double sum = 0;\n" + lines +
                          "out[0] = sizeof row; out[1] = count; out[2] = sum; }",
                      "read");
    const auto model = kiln::Record()
                           .add("grid", kiln::fold(Grid{3, 2}))
                           .add("tracers", std::vector<float>(7))
                           .add("forcing", std::optional(kiln::Record().add("rate", 0.5)));
    const auto out = device.zeros<double>(3);
    read(stream, kiln::range(1), model, out);
    CHECK(out.download() == std::vector<double>{3 * sizeof(float), 7, 0.5});
  });
}
