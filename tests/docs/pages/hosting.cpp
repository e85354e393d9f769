#include <string_view>

#include "tests/docs/manual.hpp"

namespace {

std::string my_log_text;
void my_log(std::string_view text) { my_log_text += text; }

}  // namespace

TEST_CASE("hosting.md: a log callback") {
  if (!kiln::test::has_cpu()) return;
#include "hosting.log.inc"
  const kiln::Device device = engine.device("cpu");
  const kiln::Kernel kernel = engine.kernel("void idle(kiln::index, int) {}", "idle", {.variant_budget = 1});
  kernel(device.stream(), kiln::range(1), kiln::fold(1));
  CHECK(my_log_text.empty());
  kernel(device.stream(), kiln::range(1), kiln::fold(2));
  CHECK_CONTAINS(my_log_text, "argument 1");
}
