#pragma once

#include <kiln/kiln.hpp>

#include <concepts>
#include <string_view>

#include "tests/compose/bodies.hpp"
#include "tests/support/devices.hpp"

KILN_ENUM(bodies::Kind, dust, rock);
KILN_SHARED(bodies::Tag, "bodies.hpp", letter, number);
KILN_SHARED(bodies::Point, "bodies.hpp", weight, x);
KILN_SHARED(bodies::Body, "bodies.hpp", kind, corners, grid, alive);
KILN_SHARED(bodies::Quad, "bodies.hpp", values);
KILN_SHARED(bodies::Pair<float>, "bodies.hpp", low, high);

namespace kiln::test {

/// Kernel options that find bodies.hpp, even on a machine without the source tree.
[[nodiscard]] inline KernelOptions with_bodies() {
  static const TempDir folder;
  folder.write("bodies.hpp",
#include "embedded/bodies.hpp.inc"
  );
  return {.include_dirs = {folder.path()}};
}

/// Calls `body(engine, target)` for each compiler that is present.
void for_each_target(std::invocable<const Engine&, std::string_view> auto body) {
  const Engine engine({.disk_cache = false});
  if (has_cpu()) {
    SUBCASE("cpu") { body(engine, "cpu"); }
  }
  if (has_nvrtc()) {
    SUBCASE("sm_90") { body(engine, "sm_90"); }
  }
}

}  // namespace kiln::test
