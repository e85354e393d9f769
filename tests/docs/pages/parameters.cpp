#include "tests/docs/manual.hpp"

#include "parameters.types.inc"

TEST_CASE("parameters.md: a kernel with types of its own") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const std::string source =
#include "parameters.source.text"
        ;
#include "parameters.apply.inc"
    CHECK(cells.download().back().mass == 6);
#include "parameters.raw.inc"
    CHECK(cells.download().back().mass == 7);

    const std::string narrowing =
#include "parameters.narrowing.text"
        ;
    CHECK_CONTAINS(kiln::test::error_of([&] { apply(stream, kiln::grid(1, 1), View{}, Mode::add, 1.0, 0); }),
                   narrowing.substr(0, narrowing.find('\n')));
  });
}
