#include <kiln/kiln.hpp>

#include <cstdlib>

namespace {

// The kernel calls the C library, whose symbols kiln asks the loader for.
[[maybe_unused]] const kiln::Plan early_plan =
    kiln::Engine()
        .kernel("void f(kiln::index i, double* out) { out[i] = sin(out[i]); }", "f")
        .plan(std::getenv("KILN_TEST_TARGET"), kiln::range(1), kiln::Buffer<double>());

}  // namespace
