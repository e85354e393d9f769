#include <algorithm>
#include <sstream>

#include "tests/docs/manual.hpp"

#include "placement.optics.inc"

TEST_CASE("placement.md: a plan, and overriding it") {
  if (!kiln::test::has_nvrtc()) return;
  const kiln::Engine engine({.disk_cache = false});
  const kiln::Device device = engine.device("cpu");
  std::ostringstream out;
#include "placement.plan.inc"
  const std::string shown =
#include "placement.table.text"
      ;
  // The count of registers is the compiler's choice.
  CHECK_CONTAINS(out.str(), shown.substr(0, shown.rfind(';')));

#include "placement.overrides.inc"
  CHECK(all_global.constant_bytes == 0);
  CHECK(all_global.global_bytes >= 8000);
  CHECK(all_constant.constant_bytes >= 8000);
  CHECK(all_constant.global_bytes == 0);
}

TEST_CASE("placement.md: what is sent again") {
  as_in_the_manual([](const kiln::Engine& engine, const kiln::Device& device, const kiln::Stream& stream) {
    const kiln::Kernel shade = engine.kernel(
        "void shade(kiln::index i, const auto& o, float* light) { light[i] = o.spectrum[7] + o.albedo[i]; }", "shade");
    const kiln::Range range = kiln::range(2);
    const auto light = device.zeros<float>(2);
    Optics optics{1, std::vector<float>(1000), std::vector<float>(1000)};
    const auto sent = [&] {
      const auto before = engine.stats().uploaded_bytes;
      shade(stream, range, optics, light);
      return engine.stats().uploaded_bytes - before;
    };
    CHECK(sent() >= 4000);
    CHECK(sent() == 0);
    optics.bands = 2;
    CHECK(sent() == 0);
    optics.spectrum[7] = 1;
    CHECK(sent() > 0);
    CHECK(light.download() == std::vector<float>{1, 1});
  });
}
